/* Turns the checks that remain into ordinary code.
 *
 * An access runs under its own test, which a GPU turns into a predicate. One seldom taken IF after
 * a few neighbouring accesses notes the item's first fault in variables, and the report is made
 * when the item ends. So a check costs two or three instructions, and no loop holds reporting code.
 */
#include "compiler/passes/pass.h"

enum { MAX_PENDING = 8, ROUNDS_AFTER_FAULT = 4096 };

struct fault {
    ir_value site, offset, bound;
};

struct expander {
    struct pass *pass;
    struct fault first;   /* variables; `site` is NONE until there is a fault */
    ir_value late_rounds; /* a variable: see stop_runaway */
    const struct loop_note *loops;
    struct pending {
        ir_value is_good;
        kiln_ir_instruction access; /* with new operands */
    } pending[MAX_PENDING];
    uint32_t pending_count;
    uint32_t cold_end;    /* before it, speed matters less than registers, so nothing waits */
    uint32_t risk_begins; /* no fault can have happened before this old instruction */
};

static ir_value whole_offset(struct ir_builder *to, const kiln_ir_instruction *access) {
    return ir_binary_constant(to, KILN_IR_ADD, access->operands[0], access->immediate);
}

/* An access to part of element `index` of an array needs one 32-bit comparison. */
static ir_value test_index(struct pass *pass, uint32_t index) {
    struct ir_builder *to = pass->to;
    const ir_value bound = to->bounds.items[pass->code[index].object];
    const uint32_t width = access_width(&pass->code[index]);
    struct sum sum;
    sum_of_access(pass, index, false, &sum);
    if (sum.count != 1 || ir_type(to, bound) != KILN_IR_I32)
        return NONE;
    const kiln_ir_instruction *element = &pass->code[sum.terms[0].value];
    const uint64_t size = sum.terms[0].factor;
    if ((element->op != KILN_IR_SEXT && element->op != KILN_IR_ZEXT) || size > INT32_MAX ||
        sum.constant >= size || sum.constant + width > size)
        return NONE;
    /* Of a run that was copied, only the offset itself may have come out. */
    if (!ir_is_visible(to, pass->map[element->operands[0]]))
        return NONE;
    const ir_value reach = ir_binary_constant(to, KILN_IR_ADD, bound, size - sum.constant - width);
    return ir_binary(to, KILN_IR_ULT, pass->map[element->operands[0]],
                     ir_binary_constant(to, KILN_IR_UDIV, reach, size));
}

static ir_value test_offset(struct ir_builder *to, const kiln_ir_instruction *access) {
    const ir_value bound = to->bounds.items[access->object];
    const uint32_t slack = access_width(access) - 1;
    const ir_value room =
        ir_binary(to, KILN_IR_UMAX, bound, ir_constant(to, ir_type(to, bound), slack));
    const ir_value limit =
        ir_convert(to, KILN_IR_ZEXT, KILN_IR_I64, ir_binary_constant(to, KILN_IR_SUB, room, slack));
    return ir_binary(to, KILN_IR_ULT, whole_offset(to, access), limit);
}

ir_value access_test(struct pass *pass, uint32_t index) {
    kiln_ir_instruction translated = pass->code[index], *access = &translated;
    access->operands[0] = pass->map[access->operands[0]];
    struct ir_builder *to = pass->to;
    ir_value is_good = test_index(pass, index);
    if (is_good == NONE)
        is_good = test_offset(to, access);
    if (access->flags & IR_ALIGNED || access->alignment > pass->objects[access->object].alignment)
        return is_good;
    const ir_value low = ir_convert(to, KILN_IR_TRUNC, KILN_IR_I32, whole_offset(to, access));
    const ir_value excess = ir_binary_constant(to, KILN_IR_AND, low, access->alignment - 1U);
    return ir_binary(to, KILN_IR_AND, is_good, ir_binary_constant(to, KILN_IR_EQ, excess, 0));
}

static void note_faults(struct expander *expander) {
    struct ir_builder *to = expander->pass->to;
    const struct fault *first = &expander->first;
    if (expander->pending_count == 0)
        return;
    ir_value all_good = ir_bool(to, true);
    for (uint32_t n = 0; n < expander->pending_count; n++)
        all_good = ir_binary(to, KILN_IR_AND, all_good, expander->pending[n].is_good);
    ir_if(to, ir_unary(to, KILN_IR_NOT, all_good), KILN_IR_UNLIKELY);
    for (uint32_t n = 0; n < expander->pending_count; n++) {
        const struct pending *pending = &expander->pending[n];
        const ir_value is_first = ir_binary_constant(to, KILN_IR_EQ, ir_get(to, first->site), NONE);
        ir_if(to, ir_binary(to, KILN_IR_AND, ir_unary(to, KILN_IR_NOT, pending->is_good), is_first),
              KILN_IR_UNLIKELY);
        ir_set(to, first->site, ir_i32(to, pending->access.operands[3]));
        ir_set(to, first->offset, whole_offset(to, &pending->access));
        ir_set(to, first->bound,
               ir_convert(to, KILN_IR_ZEXT, ir_type(to, first->bound),
                          to->bounds.items[pending->access.object]));
        ir_end(to);
    }
    ir_end(to);
    expander->pending_count = 0;
}

static void report_fault(struct expander *expander) {
    const struct passes_options *options = expander->pass->options;
    struct ir_builder *to = expander->pass->to;
    const ir_value site = ir_get(to, expander->first.site);
    ir_if(to, ir_binary_constant(to, KILN_IR_NE, site, NONE), KILN_IR_UNLIKELY);
    const ir_value offset = ir_get(to, expander->first.offset);
    options->emit_fault(
        options->context, to, site, offset,
        ir_convert(to, KILN_IR_ZEXT, KILN_IR_I64, ir_get(to, expander->first.bound)));
    ir_end(to);
}

static void expand_access(struct expander *expander, uint32_t index) {
    struct pass *pass = expander->pass;
    struct ir_builder *to = pass->to;
    kiln_ir_instruction access = pass_translate(pass, index);
    const ir_value is_good = access_test(pass, index);
    if (pass->options->emit_fault)
        expander->pending[expander->pending_count++] = (struct pending){is_good, access};
    const uint32_t results = access.op == KILN_IR_STORE ? 0 : access.lanes;
    ir_value lanes[4];
    for (uint32_t n = 0; n < results; n++) {
        lanes[n] = ir_variable(to, access.type, 0);
        ir_set(to, lanes[n], ir_constant(to, access.type, 0));
    }
    access_drop_check(&access);
    ir_if(to, is_good, 0);
    const ir_value value = pass_emit(pass, index, access);
    for (uint32_t n = 0; n < results; n++)
        ir_set(to, lanes[n], ir_extract(to, value, n));
    ir_end(to);
    for (uint32_t n = 0; n < results; n++)
        lanes[n] = ir_get(to, lanes[n]);
    if (results > 0)
        pass->map[index] = ir_pack(to, lanes, results);
}

/* Whether a loop might wait for a value that stray loads, which give zero, never bring. One that
 * items run together cannot be left by some of them. */
static bool may_run_away(const struct expander *expander, uint32_t loop) {
    const struct pass *pass = expander->pass;
    bool has_check = false;
    for (uint32_t i = loop; i < pass->places[loop].end; i++) {
        struct counter counter;
        if (ir_has_trait(&pass->code[i], IR_COLLECTIVE) ||
            (pass->places[i].parent == loop && loop_counter(pass, expander->loops, i, &counter)))
            return false;
        has_check |= pass->code[i].flags & IR_CHECKED && pass->code[i].op != KILN_IR_STORE;
    }
    return has_check;
}

/* Leaves the loop some time after a fault, so that the item ends and reports it. */
static void stop_runaway(struct expander *expander) {
    struct ir_builder *to = expander->pass->to;
    ir_if(to, ir_binary_constant(to, KILN_IR_NE, ir_get(to, expander->first.site), NONE),
          KILN_IR_UNLIKELY);
    const ir_value rounds = ir_get(to, expander->late_rounds);
    ir_break_if(to, ir_binary_constant(to, KILN_IR_EQ, rounds, ROUNDS_AFTER_FAULT));
    ir_set(to, expander->late_rounds, ir_binary_constant(to, KILN_IR_ADD, rounds, 1));
    ir_end(to);
}

static void expand_instruction(struct expander *expander, uint32_t index) {
    struct pass *pass = expander->pass;
    const kiln_ir_instruction *instruction = &pass->code[index];
    if (instruction_is_control(instruction) || expander->pending_count == MAX_PENDING ||
        index < expander->cold_end)
        note_faults(expander);
    if (instruction->flags & IR_COLD && index > expander->cold_end)
        expander->cold_end = pass_cold_end(pass, index);
    if (instruction->op == KILN_IR_RETURN && index > expander->risk_begins)
        report_fault(expander);
    if (instruction->flags & IR_CHECKED)
        expand_access(expander, index);
    else
        pass_copy(pass, index);
    if (instruction->op == KILN_IR_LOOP && index >= expander->risk_begins &&
        may_run_away(expander, index))
        stop_runaway(expander);
}

static kiln_ir_type widest_bound(const struct ir_builder *to) {
    for (size_t i = 0; i < to->bounds.count; i++)
        if (to->bounds.items[i] != NONE && ir_type(to, to->bounds.items[i]) == KILN_IR_I64)
            return KILN_IR_I64;
    return KILN_IR_I32;
}

void pass_expand_checks(struct pass *pass) {
    struct ir_builder *to = pass->to;
    struct expander expander = {.pass = pass, .loops = loops_describe(pass), .risk_begins = NONE};
    for (uint32_t i = 0; i < pass->count && expander.risk_begins == NONE; i++)
        if (pass->code[i].flags & IR_CHECKED && pass->options->emit_fault)
            for (uint32_t at = i; at != NONE; at = pass->places[at].loop)
                expander.risk_begins = at;
    expander.first.site = ir_variable(to, KILN_IR_I32, 0);
    expander.first.offset = ir_variable(to, KILN_IR_I64, 0);
    expander.first.bound = ir_variable(to, widest_bound(to), 0);
    expander.late_rounds = ir_variable(to, KILN_IR_I32, 0);
    ir_set(to, expander.late_rounds, ir_i32(to, 0));
    ir_set(to, expander.first.site, ir_i32(to, NONE));
    for (uint32_t i = 0; i < pass->count; i++)
        expand_instruction(&expander, i);
    note_faults(&expander);
    if (expander.risk_begins != NONE)
        report_fault(&expander);
}
