/* Range analysis: the least and greatest value of each integer, and its low zero bits.
 *
 * One walk does it. Conditions narrow their operands within the code that they guard, and a loop's
 * counter gets its range from its start, step and limit. Arithmetic that may wrap gives the whole
 * range, so what is proved here holds for any input. */
#include "compiler/passes/pass.h"

enum { OFFSET_STEPS = 6, CONDITION_STEPS = 4 };

typedef __int128 wide;

struct narrowing {
    ir_value value;
    struct range before;
};

struct analysis {
    const struct pass *pass;
    const struct loop_note *loops;
    struct range_note *notes;
    struct range *now; /* where the walk stands */
    VECTOR(struct narrowing) narrowings;
};

static wide least(wide a, wide b) { return a < b ? a : b; }
static wide greatest(wide a, wide b) { return a > b ? a : b; }

static struct range whole(unsigned type) {
    return type == KILN_IR_BOOL  ? (struct range){0, 1}
           : type == KILN_IR_I32 ? (struct range){INT32_MIN, INT32_MAX}
                                 : (struct range){INT64_MIN, INT64_MAX};
}

static struct range fit(unsigned type, wide low, wide high) {
    const struct range all = whole(type);
    return low >= all.low && high <= all.high && low <= high
               ? (struct range){(int64_t)low, (int64_t)high}
               : all;
}

static struct range multiply(unsigned type, struct range a, wide low, wide high) {
    const wide p = a.low * low, q = a.low * high, r = a.high * low, s = a.high * high;
    return fit(type, least(least(p, q), least(r, s)), greatest(greatest(p, q), greatest(r, s)));
}

static struct range shift(kiln_ir_op op, unsigned type, struct range a, struct range b) {
    if (b.low < 0 || b.high >= 8 * ir_type_bytes(type))
        return whole(type);
    if (op == KILN_IR_SHL)
        return multiply(type, a, (wide)1 << b.low, (wide)1 << b.high);
    if (op == KILN_IR_USHR && a.low < 0)
        return fit(type, 0, ir_type_mask(type) >> b.low);
    return fit(type, least(a.low >> b.low, a.low >> b.high),
               greatest(a.high >> b.low, a.high >> b.high));
}

static struct range divide(kiln_ir_op op, unsigned type, struct range a, struct range b) {
    const bool is_signed = op == KILN_IR_SDIV || op == KILN_IR_SREM;
    if (b.low <= 0)
        return whole(type);
    if (op == KILN_IR_SREM || op == KILN_IR_UREM)
        return fit(type, is_signed && a.low < 0 ? 1 - b.high : 0,
                   a.low < 0 ? b.high - 1 : least(a.high, b.high - 1));
    if (!is_signed && a.low < 0)
        return fit(type, 0, ir_type_mask(type) / b.low);
    return fit(type, least(a.low / b.low, a.low / b.high),
               greatest(a.high / b.low, a.high / b.high));
}

static struct range compare(kiln_ir_op op, struct range a, struct range b) {
    const bool is_apart = a.high < b.low || b.high < a.low;
    if (op == KILN_IR_EQ || op == KILN_IR_NE)
        return (struct range){is_apart && op == KILN_IR_NE, !is_apart || op == KILN_IR_NE};
    if (op >= KILN_IR_ULT && (a.low < 0 || b.low < 0))
        return whole(KILN_IR_BOOL);
    return op == KILN_IR_SLT || op == KILN_IR_ULT
               ? (struct range){a.high < b.low, a.low < b.high}
               : (struct range){a.high <= b.low, a.low <= b.high};
}

static struct range bound_operation(kiln_ir_op op, unsigned type, struct range a, struct range b) {
    const bool is_natural = a.low >= 0 && b.low >= 0;
    if (op >= KILN_IR_SDIV && op <= KILN_IR_UREM)
        return divide(op, type, a, b);
    if (op >= KILN_IR_EQ && op <= KILN_IR_ULE)
        return compare(op, a, b);
    if (ir_operations[op].traits & IR_SHIFT)
        return shift(op, type, a, b);
    if (op == KILN_IR_SMAX || (op == KILN_IR_UMAX && is_natural))
        return fit(type, greatest(a.low, b.low), greatest(a.high, b.high));
    if (op == KILN_IR_SMIN || (op == KILN_IR_UMIN && is_natural))
        return fit(type, least(a.low, b.low), least(a.high, b.high));
    switch (op) {
    case KILN_IR_ADD: return fit(type, (wide)a.low + b.low, (wide)a.high + b.high);
    case KILN_IR_SUB: return fit(type, (wide)a.low - b.high, (wide)a.high - b.low);
    case KILN_IR_MUL: return multiply(type, a, b.low, b.high);
    case KILN_IR_AND:
    case KILN_IR_UMIN:
        return a.low < 0 && b.low < 0
                   ? whole(type)
                   : fit(type, 0, least(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high));
    case KILN_IR_OR:
    case KILN_IR_XOR:
        return is_natural ? fit(type, 0, UINT64_MAX >> __builtin_clzll(a.high | b.high | 1))
                          : whole(type);
    case KILN_IR_ZEXT: return a.low < 0 ? fit(type, 0, UINT32_MAX) : a;
    case KILN_IR_SEXT:
    case KILN_IR_TRUNC: return fit(type, a.low, a.high);
    case KILN_IR_CLZ:
    case KILN_IR_POPCOUNT: return fit(type, 0, 8 * ir_type_bytes(type));
    default: return whole(type);
    }
}

static uint32_t count_zeros(kiln_ir_op op, struct range a, struct range b) {
    switch (op) {
    case KILN_IR_ADD:
    case KILN_IR_SUB:
    case KILN_IR_OR:
    case KILN_IR_XOR:
    case KILN_IR_SMIN:
    case KILN_IR_SMAX:
    case KILN_IR_UMIN:
    case KILN_IR_UMAX: return (uint32_t)least(a.zeros, b.zeros);
    case KILN_IR_AND: return (uint32_t)greatest(a.zeros, b.zeros);
    case KILN_IR_MUL: return (uint32_t)least(a.zeros + b.zeros, 31);
    case KILN_IR_SHL: return b.low >= 0 && b.high < 32 ? (uint32_t)least(a.zeros + b.low, 31) : 0;
    case KILN_IR_SEXT:
    case KILN_IR_ZEXT:
    case KILN_IR_TRUNC: return a.zeros;
    default: return 0;
    }
}

static struct range operate(const kiln_ir_instruction *instruction, struct range a,
                            struct range b) {
    struct range result = bound_operation(instruction->op, instruction->type, a, b);
    result.zeros = count_zeros(instruction->op, a, b);
    return result;
}

static bool is_arithmetic(const kiln_ir_instruction *instruction) {
    return ir_has_trait(instruction, IR_PURE) && instruction->op != KILN_IR_SELECT;
}

/* Where the two have nothing in common the code cannot run, and either will do. */
static struct range intersect(struct range a, wide low, wide high) {
    low = greatest(a.low, low);
    high = least(a.high, high);
    return low <= high ? (struct range){(int64_t)low, (int64_t)high, a.zeros} : a;
}

/* Computes a value's range again, since its operands may have been narrowed after it was made. */
static struct range recompute(const struct analysis *analysis, ir_value value, unsigned steps) {
    const kiln_ir_instruction *instruction = &analysis->pass->code[value];
    if (steps == 0 || !is_arithmetic(instruction))
        return analysis->now[value];
    const struct range a = recompute(analysis, instruction->operands[0], steps - 1);
    const struct range b = ir_operand_count(instruction) > 1
                               ? recompute(analysis, instruction->operands[1], steps - 1)
                               : a;
    const struct range result = operate(instruction, a, b);
    return intersect(analysis->now[value], result.low, result.high);
}

/* ---- Conditions ---- */

static void narrow(struct analysis *analysis, ir_value value, wide low, wide high) {
    const kiln_ir_instruction *instruction = &analysis->pass->code[value];
    VECTOR_PUSH(analysis->pass->arena, &analysis->narrowings,
                (struct narrowing){value, analysis->now[value]});
    const struct range range = analysis->now[value] = intersect(analysis->now[value], low, high);
    if (instruction->op == KILN_IR_SEXT ||
        (instruction->op == KILN_IR_ZEXT && range.high <= INT32_MAX))
        narrow(analysis, instruction->operands[0], range.low, range.high);
}

static void forget(struct analysis *analysis, size_t mark) {
    while (analysis->narrowings.count > mark) {
        const struct narrowing *last = &analysis->narrowings.items[--analysis->narrowings.count];
        analysis->now[last->value] = last->before;
    }
}

static void assume_less(struct analysis *analysis, ir_value a, ir_value b, bool is_strict,
                        bool is_unsigned) {
    const struct range left = analysis->now[a], right = analysis->now[b];
    if (is_unsigned && right.low < 0)
        return;
    narrow(analysis, a, is_unsigned ? 0 : left.low, (wide)right.high - is_strict);
    narrow(analysis, b, (wide)analysis->now[a].low + is_strict, right.high);
}

static void assume(struct analysis *analysis, ir_value condition, bool truth, unsigned steps) {
    const kiln_ir_instruction *test = &analysis->pass->code[condition];
    const kiln_ir_op op = test->op;
    const ir_value a = test->operands[0], b = test->operands[1];
    narrow(analysis, condition, truth, truth);
    if (op == KILN_IR_NOT) {
        assume(analysis, a, !truth, steps);
    } else if (op == (truth ? KILN_IR_AND : KILN_IR_OR) && steps > 0) {
        assume(analysis, a, truth, steps - 1);
        assume(analysis, b, truth, steps - 1);
    } else if (op == (truth ? KILN_IR_EQ : KILN_IR_NE)) {
        assume_less(analysis, a, b, false, false);
        assume_less(analysis, b, a, false, false);
    } else if (op >= KILN_IR_SLT && op <= KILN_IR_ULE) {
        assume_less(analysis, truth ? a : b, truth ? b : a,
                    (op == KILN_IR_SLT || op == KILN_IR_ULT) == truth, op >= KILN_IR_ULT);
    }
}

static struct range choose(struct analysis *analysis, const kiln_ir_instruction *select) {
    struct range arms[2];
    for (uint32_t n = 0; n < 2; n++) {
        const size_t mark = analysis->narrowings.count;
        assume(analysis, select->operands[0], n == 0, 1);
        arms[n] = analysis->now[select->operands[1 + n]];
        forget(analysis, mark);
    }
    return (struct range){(int64_t)least(arms[0].low, arms[1].low),
                          (int64_t)greatest(arms[0].high, arms[1].high),
                          (uint32_t)least(arms[0].zeros, arms[1].zeros)};
}

/* ---- Loops ---- */

static struct range bound_counter(const struct analysis *analysis, unsigned type,
                                  const struct counter *counter) {
    const struct range first = analysis->now[counter->first], limit = analysis->now[counter->limit];
    const struct range step = analysis->now[counter->step];
    const wide slowest = counter->subtracts ? -(wide)step.high : step.low;
    const wide fastest = counter->subtracts ? -(wide)step.low : step.high;
    if (counter->rises ? slowest < 0 : fastest > 0)
        return whole(type);
    const struct range result =
        counter->rises ? fit(type, first.low,
                             greatest(first.high, (wide)limit.high - counter->is_strict + fastest))
                       : fit(type, least(first.low, (wide)limit.low + counter->is_strict + slowest),
                             first.high);
    return counter->is_unsigned && (result.low < 0 || limit.low < 0) ? whole(type) : result;
}

static struct range bound_variable(const struct analysis *analysis, ir_value get) {
    const struct pass *pass = analysis->pass;
    const struct loop_note *note = &analysis->loops[get];
    struct range result = whole(pass->code[get].type);
    if (note->first == NONE || note->next == NONE || !ir_is_integer(pass->code[get].type))
        return result;
    const kiln_ir_instruction *next = &pass->code[note->next];
    if (ir_operand_count(next) != 2 || (next->operands[0] != get && next->operands[1] != get))
        return result;
    const ir_value step = next->operands[next->operands[0] == get ? 1 : 0];
    if (!pass_is_invariant(pass, step, pass->places[get].loop))
        return result;
    const struct range first = analysis->now[note->first], by = analysis->now[step];
    struct counter counter;
    if (loop_counter(pass, analysis->loops, get, &counter))
        result = bound_counter(analysis, next->type, &counter);
    if (next->op == KILN_IR_ADD || next->op == KILN_IR_SUB)
        result.zeros = (uint32_t)least(first.zeros, by.zeros);
    /* One that is halved again and again stays between zero and its start. */
    if (next->operands[0] == get && first.low >= 0 && by.low > 0 && by.high < 32 &&
        (next->op == KILN_IR_SSHR || next->op == KILN_IR_USHR || next->op == KILN_IR_SDIV))
        result.low = 0, result.high = first.high;
    return result;
}

/* ---- The walk ---- */

static struct range bound_source(const struct pass *pass, const kiln_ir_instruction *source) {
    const uint64_t bits = source->immediate;
    const int64_t number = ir_signed(source->type, bits);
    if (source->op == KILN_IR_CONSTANT)
        return (struct range){number, number, (uint32_t)__builtin_ctzll(bits | 1U << 31)};
    if (source->op == KILN_IR_LOCAL_ID)
        return (struct range){0, pass->group_size[bits] - 1};
    if (source->op == KILN_IR_GROUP_ID && pass->options->small_grid)
        return (struct range){0, INT32_MAX / pass->group_size[bits]};
    return whole(source->type);
}

static struct range bound_step(struct analysis *analysis, uint32_t index) {
    const kiln_ir_instruction *instruction = &analysis->pass->code[index];
    struct range *operands = analysis->notes[index].operands;
    for (uint32_t n = 0; n < 2 && n < ir_operand_count(instruction); n++)
        operands[n] = analysis->now[instruction->operands[n]];
    if (instruction->flags & IR_CHECKED)
        operands[0] = recompute(analysis, instruction->operands[0], OFFSET_STEPS);
    if (instruction->type != KILN_IR_BOOL && !ir_is_integer(instruction->type))
        return whole(instruction->type);
    if (instruction->op == KILN_IR_GET)
        return bound_variable(analysis, index);
    if (instruction->op == KILN_IR_SELECT)
        return choose(analysis, instruction);
    if (instruction->op == KILN_IR_LOAD && instruction->bytes < 4)
        return (struct range){0, (1 << 8 * instruction->bytes) - 1};
    return operate(instruction, operands[0], operands[1]);
}

static void walk(struct analysis *analysis, uint32_t begin, uint32_t end, ir_value condition,
                 bool truth) {
    const struct pass *pass = analysis->pass;
    const size_t mark = analysis->narrowings.count;
    if (condition != NONE)
        assume(analysis, condition, truth, CONDITION_STEPS);
    for (uint32_t i = begin; i < end; i = pass->places[i].end + 1) {
        const struct place *place = &pass->places[i];
        if (!pass_is_step(pass, i))
            continue;
        analysis->notes[i].result = analysis->now[i] = bound_step(analysis, i);
        if (place->end == i)
            continue;
        const ir_value test = pass->code[i].operands[0]; /* NONE for a LOOP or BLOCK */
        walk(analysis, i + 1, place->middle, test, true);
        if (place->middle != place->end)
            walk(analysis, place->middle + 1, place->end, test, false);
        if (test != NONE && pass_ends_in_jump(pass, i + 1, place->middle))
            assume(analysis, test, false, CONDITION_STEPS);
    }
    forget(analysis, mark);
}

const struct range_note *ranges_find(const struct pass *pass, const struct loop_note *loops) {
    struct analysis analysis = {.pass = pass,
                                .loops = loops,
                                .notes = ARENA_ARRAY(pass->arena, struct range_note, pass->count),
                                .now = ARENA_ARRAY(pass->arena, struct range, pass->count)};
    for (uint32_t i = 0; i < pass->count; i++)
        if (ir_has_trait(&pass->code[i], IR_SOURCE))
            analysis.notes[i].result = analysis.now[i] = bound_source(pass, &pass->code[i]);
    walk(&analysis, 0, pass->count, NONE, false);
    return analysis.notes;
}
