/* Statements and inlined calls, as structured regions.
 *
 * The IR can only leave its innermost LOOP or BLOCK. A jump that goes further sets the flag of the
 * region that it ends, and each region on the way tests that flag as it closes. Each function here
 * that lowers statements returns whether control can reach their end. */
#include "compiler/lower/lower.h"

enum {
    JUMP_KINDS = 3, /* return, break and continue */
    MAX_ROW_ARMS = 8,
    CALL_STEPS = 16, /* what a call costs beside one node of the tree */
};

struct region {
    struct region *outer;
    ir_value is_ending;                      /* a variable */
    const struct region *passed[JUMP_KINDS]; /* the goals of jumps that pass through this region */
};

static bool lower_until(struct lowering *lowering, const struct statement *statement,
                        const struct statement *end);

static bool lower_statements(struct lowering *lowering, const struct statement *statement) {
    return lower_until(lowering, statement, NULL);
}

/* ---- Regions ---- */

static void open_region(struct lowering *lowering, struct region *region, kiln_ir_op op,
                        uint64_t hint) {
    struct ir_builder *ir = lowering->ir;
    *region =
        (struct region){.outer = lowering->region, .is_ending = ir_variable(ir, KILN_IR_BOOL, 0)};
    ir_set(ir, region->is_ending, ir_bool(ir, false));
    ir_control(ir, op, hint);
    lowering->region = region;
}

static void close_region(struct lowering *lowering) {
    struct ir_builder *ir = lowering->ir;
    const struct region *region = lowering->region;
    ir_end(ir);
    lowering->region = region->outer;
    for (size_t i = 0; i < JUMP_KINDS && region->passed[i]; i++)
        ir_break_if(ir, ir_get(ir, region->passed[i]->is_ending));
}

static bool jump(struct lowering *lowering, const struct region *goal) {
    struct ir_builder *ir = lowering->ir;
    if (lowering->region != goal)
        ir_set(ir, goal->is_ending, ir_bool(ir, true));
    for (struct region *region = lowering->region; region != goal; region = region->outer) {
        size_t i = 0;
        while (region->passed[i] && region->passed[i] != goal)
            i++;
        region->passed[i] = goal;
        lowering->steps++;
    }
    ir_control(ir, KILN_IR_BREAK, 0);
    return false;
}

/* ---- Branches ---- */

static bool lower_if(struct lowering *lowering, const struct statement *statement) {
    struct ir_builder *ir = lowering->ir;
    const ir_value condition = lower_expression(lowering, statement->expression).lanes[0];
    uint64_t truth;
    if (ir_is_constant(ir, condition, &truth))
        return lower_statements(lowering, truth ? statement->body : statement->other);
    ir_if(ir, condition, 0);
    bool goes_on = lower_statements(lowering, statement->body) || !statement->other;
    if (statement->other) {
        ir_else(ir);
        goes_on |= lower_statements(lowering, statement->other);
    }
    ir_end(ir);
    return goes_on;
}

/* ---- Switches ---- */

/* Some arms of a switch, which no other arm falls into. */
struct arms {
    const struct statement *statement;
    ir_value subject;
    uint32_t first, end;
};

static ir_value matches(struct lowering *lowering, const struct switch_arm *arm, ir_value subject) {
    struct ir_builder *ir = lowering->ir;
    ir_value match = ir_bool(ir, false);
    for (uint32_t i = 0; i < arm->value_count; i++)
        match = ir_binary(ir, KILN_IR_OR, match,
                          ir_binary_constant(ir, KILN_IR_EQ, subject, arm->values[i]));
    lowering->steps += 1 + arm->value_count;
    return match;
}

/* Whether the subject lies between the least and the largest label of the arms. */
static ir_value is_in_span(struct lowering *lowering, struct arms arms, bool *out_is_dense) {
    struct ir_builder *ir = lowering->ir;
    int64_t least = INT64_MAX, largest = INT64_MIN;
    uint64_t count = 0;
    for (uint32_t i = arms.first; i < arms.end; i++)
        for (uint32_t j = 0; j < arms.statement->arms[i].value_count; j++, count++) {
            const int64_t label = (int64_t)arms.statement->arms[i].values[j];
            least = label < least ? label : least;
            largest = label > largest ? label : largest;
        }
    const uint64_t width = (uint64_t)largest - (uint64_t)least;
    lowering->steps += count;
    *out_is_dense = count && width == count - 1;
    return ir_binary_constant(
        ir, KILN_IR_ULE, ir_binary_constant(ir, KILN_IR_SUB, arms.subject, (uint64_t)least), width);
}

static ir_value matches_none(struct lowering *lowering, struct arms arms) {
    struct ir_builder *ir = lowering->ir;
    bool is_dense;
    arms.first = 0;
    arms.end = arms.statement->arm_count;
    const ir_value in_span = is_in_span(lowering, arms, &is_dense);
    ir_value match = is_dense ? in_span : ir_bool(ir, false);
    for (uint32_t i = 0; !is_dense && i < arms.end; i++)
        match = ir_binary(ir, KILN_IR_OR, match,
                          matches(lowering, &arms.statement->arms[i], arms.subject));
    return ir_unary(ir, KILN_IR_NOT, match);
}

/* A row of IFs, of which an arm that was entered and did not jump away enters the next. No other
 * can follow an arm that ends with `break`, so that needs no jump. */
static void lower_row(struct lowering *lowering, struct arms arms) {
    struct ir_builder *ir = lowering->ir;
    ir_value enters = ir_bool(ir, false);
    for (uint32_t i = arms.first; i < arms.end; i++) {
        const struct switch_arm *arm = &arms.statement->arms[i];
        const struct statement *last = lower_last_statement(arm->body);
        enters = ir_binary(ir, KILN_IR_OR, enters, matches(lowering, arm, arms.subject));
        if (arm->is_default)
            enters = ir_binary(ir, KILN_IR_OR, enters, matches_none(lowering, arms));
        if (enters == ir_bool(ir, false))
            continue;
        const struct statement *leaves = last && last->kind == STATEMENT_BREAK ? last : NULL;
        ir_if(ir, enters, 0);
        if (!lower_until(lowering, arm->body, leaves) || leaves)
            enters = ir_bool(ir, false);
        ir_end(ir);
    }
}

static bool ends_with_jump(const struct switch_arm *arm) {
    const struct statement *last = lower_last_statement(arm->body);
    return last && (last->kind == STATEMENT_BREAK || last->kind == STATEMENT_CONTINUE ||
                    last->kind == STATEMENT_RETURN);
}

/* Halves a long row, so that labels in order take few tests to find. */
static void lower_arms(struct lowering *lowering, struct arms arms) {
    const struct switch_arm *all = arms.statement->arms;
    uint32_t middle = (arms.first + arms.end) / 2;
    const bool is_long = arms.end - arms.first > MAX_ROW_ARMS;
    while (is_long && middle < arms.end && !ends_with_jump(&all[middle - 1]))
        middle++;
    if (!is_long || middle == arms.end) {
        lower_row(lowering, arms);
        return;
    }
    struct arms halves[] = {arms, arms};
    halves[0].end = halves[1].first = middle;
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        bool is_dense;
        ir_value may_match = is_in_span(lowering, halves[i], &is_dense);
        for (uint32_t j = halves[i].first; j < halves[i].end; j++)
            may_match = all[j].is_default ? ir_bool(lowering->ir, true) : may_match;
        if (may_match == ir_bool(lowering->ir, false))
            continue;
        lower_enter(lowering, arms.statement->at);
        ir_if(lowering->ir, may_match, 0);
        lower_arms(lowering, halves[i]);
        ir_end(lowering->ir);
        lower_leave(lowering);
    }
}

static void lower_switch(struct lowering *lowering, const struct statement *statement) {
    const ir_value subject = lower_expression(lowering, statement->expression).lanes[0];
    struct region region, *on_break = lowering->frame->on_break;
    open_region(lowering, &region, KILN_IR_BLOCK, 0);
    lowering->frame->on_break = &region;
    lower_arms(lowering, (struct arms){statement, subject, 0, statement->arm_count});
    lowering->frame->on_break = on_break;
    close_region(lowering);
}

/* ---- Loops ---- */

static void test_loop(struct lowering *lowering, const struct expression *condition) {
    if (condition)
        ir_break_if(lowering->ir, ir_unary(lowering->ir, KILN_IR_NOT,
                                           lower_expression(lowering, condition).lanes[0]));
}

static void lower_loop(struct lowering *lowering, const struct statement *statement) {
    struct frame *frame = lowering->frame;
    const struct expression *condition = statement->expression;
    const bool continues = *lower_continues(lowering, statement);
    /* Macros end in `while (0)`. */
    const bool repeats = !(statement->tests_last && condition &&
                           condition->kind == EXPRESSION_CONSTANT && !condition->integer);
    struct region loop, round, *on_break = frame->on_break, *on_continue = frame->on_continue;
    if (repeats)
        open_region(lowering, &loop, KILN_IR_LOOP,
                    statement->unroll == UNROLL_FULLY ? IR_UNROLL_FULLY : statement->unroll);
    else
        open_region(lowering, &loop, KILN_IR_BLOCK, 0);
    lowering->has_loops |= repeats;
    lowering->loop_depth++;
    frame->on_break = &loop;
    frame->on_continue = &round;

    if (!statement->tests_last)
        test_loop(lowering, condition);
    if (continues)
        open_region(lowering, &round, KILN_IR_BLOCK, 0);
    lower_statements(lowering, statement->body);
    if (continues)
        close_region(lowering);
    if (statement->step)
        lower_expression(lowering, statement->step);
    if (statement->tests_last && repeats)
        test_loop(lowering, condition);

    frame->on_break = on_break;
    frame->on_continue = on_continue;
    lowering->loop_depth--;
    close_region(lowering);
}

struct counted_loop lower_count_from(struct lowering *lowering, ir_value first, ir_value limit) {
    struct ir_builder *ir = lowering->ir;
    struct counted_loop loop = {.variable = ir_variable(ir, KILN_IR_I64, 0)};
    ir_set(ir, loop.variable, first);
    ir_loop(ir);
    loop.index = ir_get(ir, loop.variable);
    ir_break_if(ir, ir_binary(ir, KILN_IR_ULE, limit, loop.index));
    lowering->has_loops = true;
    return loop;
}

void lower_count_by(struct lowering *lowering, struct counted_loop loop, uint64_t step) {
    ir_set(lowering->ir, loop.variable,
           ir_binary_constant(lowering->ir, KILN_IR_ADD, loop.index, step));
    ir_end(lowering->ir);
}

/* ---- Calls ---- */

static bool lower_return(struct lowering *lowering, const struct statement *statement) {
    const struct frame *frame = lowering->frame;
    if (statement->expression) {
        const struct value value = lower_expression(lowering, statement->expression);
        lower_storage_set(lowering, frame->result, &value);
    }
    if (frame->on_return)
        return jump(lowering, frame->on_return);
    if (frame->survey->returns_early)
        ir_control(lowering->ir, KILN_IR_RETURN, 0);
    return false;
}

/* A function whose only return ends it gives its value directly, so that constants stay known. */
static struct storage *result_storage(struct lowering *lowering, const void *key,
                                      const struct frame *callee) {
    const struct type *type = callee->function->result;
    if (callee->survey->returns_early || type_is_record(type))
        return lower_temporary(lowering, key, type);
    return ARENA_NEW(lowering->arena, struct storage);
}

struct value lower_call(struct lowering *lowering, const void *key, const struct function *function,
                        const struct value *arguments, bool is_library) {
    struct frame *caller = lowering->frame;
    const struct location at = lowering->at;
    struct frame frame = {
        .function = function,
        .survey = lower_survey(lowering, function),
        .path = lower_memo(lowering, MEMO_PATH, caller->path, key, 1),
        .storage = ARENA_ARRAY(lowering->arena, struct storage *, function->variable_count),
        .is_library = is_library,
        .is_outermost = !caller->function};
    lowering->steps += CALL_STEPS + function->variable_count;
    frame.result = result_storage(lowering, key, &frame);

    lowering->frame = &frame;
    for (uint32_t i = 0; i < function->parameter_count; i++)
        lower_bind(lowering, function->variables[i], &arguments[i]);
    /* The kernel itself can simply end, unless the canary is still to run. */
    struct region region;
    if (frame.survey->returns_early && (!frame.is_outermost || lowering->target->loop_limit)) {
        open_region(lowering, &region, KILN_IR_BLOCK, 0);
        frame.on_return = &region;
    }
    lower_statements(lowering, function->body);
    if (frame.on_return)
        close_region(lowering);
    lower_end_variables(lowering);
    lowering->frame = caller;
    lowering->at = at;

    if (!frame.result->value.type) /* control reached the end with no return */
        frame.result = lower_temporary(lowering, key, function->result);
    return lower_storage_get(lowering, frame.result);
}

/* ---- Lists ---- */

static bool lower_statement(struct lowering *lowering, const struct statement *statement) {
    switch (statement->kind) {
    case STATEMENT_IF: return lower_if(lowering, statement);
    case STATEMENT_BREAK: return jump(lowering, lowering->frame->on_break);
    case STATEMENT_CONTINUE: return jump(lowering, lowering->frame->on_continue);
    case STATEMENT_RETURN: return lower_return(lowering, statement);
    case STATEMENT_EXPRESSION: lower_expression(lowering, statement->expression); break;
    case STATEMENT_DECLARE: lower_declare(lowering, statement->variable); break;
    case STATEMENT_LOOP: lower_loop(lowering, statement); break;
    case STATEMENT_SWITCH: lower_switch(lowering, statement); break;
    }
    return true;
}

static bool lower_until(struct lowering *lowering, const struct statement *statement,
                        const struct statement *end) {
    bool goes_on = true;
    for (; statement != end && goes_on; statement = statement->next) {
        lower_enter(lowering, statement->at);
        goes_on = lower_statement(lowering, statement);
        lower_leave(lowering);
    }
    return goes_on;
}
