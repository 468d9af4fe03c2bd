/* The source may call a subgroup function in only some items of a subgroup. In the IR all must come
 * together, which is all that every device can promise.
 *
 * So a region around such a call is masked: all items go through it if any would, and a variable
 * says which are active. Arithmetic runs in all of them, what has an effect stands under an IF on
 * that variable, and a BREAK only clears it. Regions with no subgroup operation stay as they are.
 *
 * A kernel that comes here has no RETURN, and lowering never makes a CONTINUE. */
#include "compiler/ir/operations.h"
#include "compiler/lower/lower.h"

enum {
    HOLDS_COLLECTIVE = 1U << 0,
    HOLDS_PARTIAL = 1U << 1, /* a subgroup operation that only some items may reach */
};

struct masked_region {
    kiln_ir_op op;
    bool is_masked;
    ir_value waiting; /* a variable: whether the item resumes at the next ELSE or END */
    size_t exit;      /* the innermost LOOP or BLOCK, among the open regions */
};

struct masker {
    struct ir_builder *ir;
    const kiln_ir_instruction *code;
    const bool *is_partial;
    const uint8_t *holds;
    ir_value *copies;                     /* of each value */
    VECTOR(struct masked_region) regions; /* the open ones, after one for the whole kernel */
    ir_value active;                      /* a variable */
};

ir_value lower_is_active(struct lowering *lowering) {
    if (!lower_needs_masks(lowering))
        return ir_bool(lowering->ir, true);
    if (lowering->is_active == KILN_IR_NONE)
        lowering->is_active = ir_variable(lowering->ir, KILN_IR_BOOL, 0);
    return ir_get(lowering->ir, lowering->is_active);
}

/* What each region holds, at the instruction that opens it. */
static const uint8_t *survey(const struct ir_builder *ir, const bool *is_partial) {
    uint8_t *holds = ARENA_ARRAY(ir->arena, uint8_t, ir->code.count);
    VECTOR(ir_value) open = {0};
    for (ir_value at = 0; at < ir->code.count; at++) {
        const kiln_ir_instruction *instruction = ir_at(ir, at);
        uint8_t found = 0;
        if (ir_has_trait(instruction, IR_OPENS))
            VECTOR_PUSH(ir->arena, &open, at);
        else if (instruction->op == KILN_IR_END && open.count)
            found = holds[open.items[--open.count]];
        else if (ir_has_trait(instruction, IR_COLLECTIVE))
            found = HOLDS_COLLECTIVE |
                    (is_partial[at] && instruction->op != KILN_IR_BARRIER ? HOLDS_PARTIAL : 0);
        if (open.count)
            holds[open.items[open.count - 1]] |= found;
    }
    return holds;
}

/* ---- Instructions ---- */

static ir_value copy(struct masker *masker, ir_value at) {
    kiln_ir_instruction instruction = masker->code[at];
    for (uint32_t i = 0; i < ir_operand_count(&instruction); i++) {
        const ir_value operand = instruction.operands[i];
        instruction.operands[i] = masker->code[operand].op == KILN_IR_PACK
                                      ? copy(masker, operand) /* it stays beside its STORE */
                                      : masker->copies[operand];
    }
    return ir_emit(masker->ir, instruction);
}

static ir_value is_any_active(struct masker *masker) {
    struct ir_builder *ir = masker->ir;
    return ir_binary_constant(ir, KILN_IR_NE,
                              ir_unary(ir, KILN_IR_SUBGROUP_BALLOT, ir_get(ir, masker->active)), 0);
}

/* Results leave the IF in variables. A load of several lanes gives the first of a row of them. */
static ir_value copy_guarded(struct masker *masker, ir_value at) {
    struct ir_builder *ir = masker->ir;
    const kiln_ir_instruction *instruction = &masker->code[at];
    const bool has_result =
        ir_has_trait(instruction, IR_ACCESS) && instruction->op != KILN_IR_STORE;
    const uint32_t lanes = has_result ? instruction->lanes : 0;
    const ir_value first = (ir_value)ir->code.count;
    for (uint32_t lane = 0; lane < lanes; lane++)
        ir_variable(ir, instruction->type, 0);
    for (uint32_t lane = 0; lane < lanes; lane++)
        ir_set(ir, first + lane, ir_constant(ir, instruction->type, 0));
    /* The others wait at a barrier too, or it would wait for them. */
    ir_if(ir,
          instruction->op == KILN_IR_BARRIER ? is_any_active(masker) : ir_get(ir, masker->active),
          0);
    const ir_value made = copy(masker, at);
    for (uint32_t lane = 0; lane < lanes; lane++)
        ir_set(ir, first + lane, ir_extract(ir, made, lane));
    ir_end(ir);
    return lanes == 1 ? ir_get(ir, first) : first;
}

static bool has_effect(const kiln_ir_instruction *instruction) {
    return instruction->op == KILN_IR_SET || instruction->op == KILN_IR_FENCE ||
           instruction->op == KILN_IR_BARRIER || ir_has_trait(instruction, IR_ACCESS);
}

/* ---- Regions ---- */

static struct masked_region *innermost(struct masker *masker) {
    return &masker->regions.items[masker->regions.count - 1];
}

static void merge_into(struct ir_builder *ir, ir_value variable, ir_value other) {
    const ir_value own = ir_get(ir, variable);
    ir_set(ir, variable, ir_binary(ir, KILN_IR_OR, own, ir_get(ir, other)));
}

/* Gives the region's `waiting`. */
static ir_value open_masked(struct masker *masker, const kiln_ir_instruction *instruction) {
    struct ir_builder *ir = masker->ir;
    const ir_value waiting = ir_variable(ir, KILN_IR_BOOL, 0);
    if (instruction->op != KILN_IR_IF) {
        ir_set(ir, waiting, ir_bool(ir, false));
        if (instruction->op == KILN_IR_LOOP)
            ir_loop(ir);
        return waiting;
    }
    const ir_value before = ir_get(ir, masker->active);
    const ir_value enters =
        ir_binary(ir, KILN_IR_AND, before, masker->copies[instruction->operands[0]]);
    ir_set(ir, waiting, ir_binary(ir, KILN_IR_XOR, before, enters));
    ir_set(ir, masker->active, enters);
    ir_if(ir, is_any_active(masker), 0);
    return waiting;
}

static void open_region(struct masker *masker, ir_value at) {
    struct ir_builder *ir = masker->ir;
    const struct masked_region outer = *innermost(masker);
    const kiln_ir_op op = masker->code[at].op;
    struct masked_region region = {
        .op = op,
        .is_masked = outer.is_masked ? masker->holds[at] & HOLDS_COLLECTIVE
                                     : masker->holds[at] & HOLDS_PARTIAL && masker->is_partial[at],
        .exit = op == KILN_IR_IF ? outer.exit : masker->regions.count};
    if (region.is_masked && !outer.is_masked)
        ir_set(ir, masker->active, ir_bool(ir, true));
    if (outer.is_masked && !region.is_masked) {
        ir_if(ir, ir_get(ir, masker->active), 0);
        ir_control(ir, KILN_IR_BLOCK, 0); /* for a BREAK out of the masked region to leave */
    }
    if (region.is_masked)
        region.waiting = open_masked(masker, &masker->code[at]);
    else
        copy(masker, at);
    VECTOR_PUSH(ir->arena, &masker->regions, region);
}

static void turn_to_else(struct masker *masker, ir_value waiting) {
    struct ir_builder *ir = masker->ir;
    ir_end(ir);
    const ir_value enters = ir_get(ir, waiting);
    ir_set(ir, waiting, ir_get(ir, masker->active));
    ir_set(ir, masker->active, enters);
    ir_if(ir, is_any_active(masker), 0);
}

static void close_region(struct masker *masker) {
    struct ir_builder *ir = masker->ir;
    const struct masked_region region = masker->regions.items[--masker->regions.count];
    if (region.is_masked && region.op == KILN_IR_LOOP)
        ir_break_if(ir, ir_unary(ir, KILN_IR_NOT, is_any_active(masker)));
    if (!region.is_masked || region.op != KILN_IR_BLOCK)
        ir_end(ir);
    if (region.is_masked) {
        merge_into(ir, masker->active, region.waiting);
    } else if (innermost(masker)->is_masked) {
        ir_end(ir);
        ir_end(ir);
    }
}

static void leave_region(struct masker *masker) {
    struct ir_builder *ir = masker->ir;
    const struct masked_region *left = &masker->regions.items[innermost(masker)->exit];
    if (left->is_masked) {
        merge_into(ir, left->waiting, masker->active);
        ir_set(ir, masker->active, ir_bool(ir, false));
    }
    if (!left->is_masked || !innermost(masker)->is_masked)
        ir_control(ir, KILN_IR_BREAK, 0);
}

/* ---- The kernel ---- */

static ir_value rewrite_value(struct masker *masker, ir_value at) {
    struct ir_builder *ir = masker->ir;
    const kiln_ir_instruction *instruction = &masker->code[at];
    const bool is_masked = innermost(masker)->is_masked;
    const ir_value a = ir_operand_count(instruction) ? masker->copies[instruction->operands[0]] : 0;
    if (instruction->op == KILN_IR_GET && a == masker->active && !is_masked)
        return ir_bool(ir, true);
    if (instruction->op == KILN_IR_EXTRACT && ir_at(ir, a)->op == KILN_IR_VARIABLE)
        return ir_get(ir, a + (ir_value)instruction->immediate);
    return is_masked && has_effect(instruction) ? copy_guarded(masker, at) : copy(masker, at);
}

static void rewrite(struct masker *masker, ir_value at) {
    const kiln_ir_instruction *instruction = &masker->code[at];
    masker->ir->line = instruction->line;
    if (ir_has_trait(instruction, IR_OPENS))
        open_region(masker, at);
    else if (instruction->op == KILN_IR_ELSE && innermost(masker)->is_masked)
        turn_to_else(masker, innermost(masker)->waiting);
    else if (instruction->op == KILN_IR_END)
        close_region(masker);
    else if (instruction->op == KILN_IR_BREAK)
        leave_region(masker);
    else if (instruction->op != KILN_IR_PACK)
        masker->copies[at] = rewrite_value(masker, at);
}

void lower_mask_subgroups(struct lowering *lowering) {
    if (!lower_needs_masks(lowering))
        return;
    const struct ir_builder *old = lowering->ir;
    struct masker masker = {.ir = ARENA_NEW(lowering->arena, struct ir_builder),
                            .code = old->code.items,
                            .is_partial = lower_find_partial(lowering),
                            .copies = ARENA_ARRAY(lowering->arena, ir_value, old->code.count)};
    masker.holds = survey(old, masker.is_partial);
    ir_init(lowering->ir = masker.ir, lowering->arena, lowering->target);
    masker.ir->objects = old->objects;
    masker.ir->bounds = old->bounds;
    masker.active = ir_variable(masker.ir, KILN_IR_BOOL, 0);
    VECTOR_PUSH(lowering->arena, &masker.regions, (struct masked_region){0});
    for (ir_value at = 0; at < old->code.count; at++) {
        if (at == lowering->is_active)
            masker.copies[at] = masker.active;
        else
            rewrite(&masker, at);
        lower_check_size(lowering);
    }
    for (size_t i = 0; i < old->bounds.count; i++)
        if (old->bounds.items[i] != KILN_IR_NONE)
            masker.ir->bounds.items[i] = masker.copies[old->bounds.items[i]];
}
