/* Finds the code that some items of a subgroup may reach without the rest. It errs only toward
 * saying so of too much.
 *
 * Values start as the same in a whole subgroup and only ever come to differ more, so one walk over
 * the code repeats until nothing changes. */
#include "compiler/ir/operations.h"
#include "compiler/lower/builtin.h"

enum {
    ANY_BITS = 64,
    MAX_WALKS = 16, /* then all counts as partial, so that time stays in line with the code */
};

struct fact {
    uint8_t bits;    /* how many of the value's low bits may differ within a subgroup */
    bool is_partial; /* some of a subgroup may come here without the rest */
    bool is_left;    /* a LOOP that some leave before the rest */
};

struct analysis {
    const struct lowering *lowering;
    const kiln_ir_instruction *code;
    struct fact *facts;
    VECTOR(ir_value) regions; /* the open ones */
    bool has_changed;
};

/* ---- Values ---- */

static uint32_t bits_of_id(const struct lowering *lowering, uint64_t axis) {
    const uint32_t size = lowering->target->subgroup_size, row = lowering->key->group_size[0];
    if (row % size != 0 && row != lower_group_items(lowering))
        return ANY_BITS;
    return axis == 0 ? __builtin_ctz(size) : 0;
}

/* How many low bits are zero in a constant, or in a group's first id. */
static uint32_t zero_bits(const kiln_ir_instruction *code, ir_value value) {
    const kiln_ir_instruction *instruction = &code[value];
    if (instruction->op == KILN_IR_CONSTANT)
        return instruction->immediate ? __builtin_ctzll(instruction->immediate) : 0;
    if ((instruction->op != KILN_IR_MUL && instruction->op != KILN_IR_SHL) ||
        code[instruction->operands[0]].op != KILN_IR_GROUP_ID ||
        code[instruction->operands[1]].op != KILN_IR_CONSTANT)
        return 0;
    return instruction->op == KILN_IR_MUL ? zero_bits(code, instruction->operands[1])
                                          : (uint32_t)code[instruction->operands[1]].immediate;
}

/* Follows an id to its subgroup's number, as in `id / 32` and `id < 32`. A value with only some
 * bits that differ is made of ids, and so is not negative. */
static uint32_t bits_from_ids(const struct analysis *analysis,
                              const kiln_ir_instruction *instruction) {
    const ir_value a = instruction->operands[0], b = instruction->operands[1];
    const uint32_t bits = analysis->facts[a].bits;
    if (instruction->op == KILN_IR_ZEXT || instruction->op == KILN_IR_SEXT ||
        instruction->op == KILN_IR_TRUNC)
        return bits;
    if (ir_operand_count(instruction) != 2)
        return ANY_BITS;
    if (instruction->op == KILN_IR_ADD && analysis->code[a].op != KILN_IR_CONSTANT &&
        analysis->code[b].op != KILN_IR_CONSTANT) {
        const uint32_t sum = bits + analysis->facts[b].bits;
        return sum <= zero_bits(analysis->code, bits ? b : a) ? sum : ANY_BITS;
    }
    if (analysis->code[b].op != KILN_IR_CONSTANT || bits == ANY_BITS)
        return ANY_BITS;
    switch (instruction->op) {
    case KILN_IR_USHR:
    case KILN_IR_SSHR: return analysis->code[b].immediate >= bits ? 0 : ANY_BITS;
    case KILN_IR_UDIV:
    case KILN_IR_SDIV:
    case KILN_IR_ULT:
    case KILN_IR_SLT: return zero_bits(analysis->code, b) >= bits ? 0 : ANY_BITS;
    default: return ANY_BITS;
    }
}

static uint32_t bits_of(const struct analysis *analysis, const kiln_ir_instruction *instruction) {
    switch (instruction->op) {
    case KILN_IR_LOCAL_ID: return bits_of_id(analysis->lowering, instruction->immediate);
    case KILN_IR_SUBGROUP_BALLOT: return 0;
    case KILN_IR_SUBGROUP_SHUFFLE:
        return analysis->facts[instruction->operands[1]].bits ? ANY_BITS : 0;
    case KILN_IR_ATOMIC:
    case KILN_IR_ATOMIC_FADD: return ANY_BITS;
    default: break;
    }
    if (instruction->op == KILN_IR_LOAD &&
        analysis->lowering->ir->objects.items[instruction->object].space == KILN_IR_SPACE_PRIVATE)
        return ANY_BITS;
    for (uint32_t i = 0; i < ir_operand_count(instruction); i++)
        if (analysis->facts[instruction->operands[i]].bits)
            return bits_from_ids(analysis, instruction);
    return 0;
}

static void widen(struct analysis *analysis, ir_value value, uint32_t bits) {
    if (bits <= analysis->facts[value].bits)
        return;
    analysis->facts[value].bits = (uint8_t)bits;
    analysis->has_changed |= analysis->code[value].op == KILN_IR_VARIABLE;
}

/* ---- Control ---- */

/* A partial BREAK splits the rest of each region that it leaves, and all of a loop. */
static void leave(struct analysis *analysis) {
    for (size_t i = analysis->regions.count; i-- > 0;) {
        const ir_value region = analysis->regions.items[i];
        const kiln_ir_op op = analysis->code[region].op;
        analysis->has_changed |= op == KILN_IR_LOOP && !analysis->facts[region].is_left;
        analysis->facts[region].is_left = op == KILN_IR_LOOP;
        analysis->facts[region].is_partial = true;
        if (op != KILN_IR_IF)
            return;
    }
}

static void visit(struct analysis *analysis, ir_value at) {
    const kiln_ir_instruction *instruction = &analysis->code[at];
    struct fact *facts = analysis->facts;
    const size_t depth = analysis->regions.count;
    facts[at].is_partial =
        facts[at].is_left || (depth && facts[analysis->regions.items[depth - 1]].is_partial);
    if (instruction->op == KILN_IR_END) {
        analysis->regions.count--;
    } else if (ir_has_trait(instruction, IR_OPENS)) {
        facts[at].is_partial |=
            instruction->op == KILN_IR_IF && facts[instruction->operands[0]].bits;
        VECTOR_PUSH(analysis->lowering->arena, &analysis->regions, at);
    } else if (instruction->op == KILN_IR_BREAK) {
        if (facts[at].is_partial)
            leave(analysis);
    } else if (instruction->op == KILN_IR_SET) {
        if (facts[at].is_partial || facts[instruction->operands[1]].bits)
            widen(analysis, instruction->operands[0], ANY_BITS);
    } else if (instruction->op != KILN_IR_VARIABLE) {
        widen(analysis, at, bits_of(analysis, instruction));
    }
}

const bool *lower_find_partial(struct lowering *lowering) {
    const size_t count = lowering->ir->code.count;
    struct analysis analysis = {.lowering = lowering,
                                .code = lowering->ir->code.items,
                                .facts = ARENA_ARRAY(lowering->arena, struct fact, count),
                                .has_changed = true};
    for (int walk = 0; walk < MAX_WALKS && analysis.has_changed; walk++) {
        analysis.has_changed = false;
        for (ir_value at = 0; at < count; at++)
            visit(&analysis, at);
    }
    bool *is_partial = ARENA_ARRAY(lowering->arena, bool, count);
    for (ir_value at = 0; at < count; at++)
        is_partial[at] = analysis.has_changed || analysis.facts[at].is_partial;
    return is_partial;
}
