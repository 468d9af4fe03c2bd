/* The arms of a switch, as a tree of IFs with short rows of them as its leaves. */
#include "compiler/lower/lower.h"

enum { MAX_ROW_ARMS = 8 };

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
        const struct statement *last = statement_last(arm->body);
        enters = ir_binary(ir, KILN_IR_OR, enters, matches(lowering, arm, arms.subject));
        if (arm->is_default)
            enters = ir_binary(ir, KILN_IR_OR, enters, matches_none(lowering, arms));
        if (enters == ir_bool(ir, false))
            continue;
        const struct statement *leaves = last && last->kind == STATEMENT_BREAK ? last : NULL;
        ir_if(ir, enters, 0);
        if (!lower_statements(lowering, arm->body, leaves) || leaves)
            enters = ir_bool(ir, false);
        ir_end(ir);
    }
}

static bool ends_with_jump(const struct switch_arm *arm) {
    const struct statement *last = statement_last(arm->body);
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

void lower_switch_arms(struct lowering *lowering, const struct statement *statement,
                       ir_value subject) {
    lower_arms(lowering, (struct arms){statement, subject, 0, statement->arm_count});
}
