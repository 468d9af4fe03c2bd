/* The simple optional operations, in terms of those that every target has. */
#include "compiler/ir/operations.h"

/* Short names for formulas. Each expects a `builder` in scope. */
#define UNARY(op, a) ir_unary(builder, KILN_IR_##op, a)
#define BINARY(op, a, b) ir_binary(builder, KILN_IR_##op, a, b)
#define WITH(op, a, bits) ir_binary_constant(builder, KILN_IR_##op, a, bits)
#define CONVERT(op, type, a) ir_convert(builder, KILN_IR_##op, type, a)

static ir_value multiply_high(struct ir_builder *builder, bool is_signed, ir_value a, ir_value b) {
    if (ir_type(builder, a) == KILN_IR_I32) {
        const kiln_ir_op extend = is_signed ? KILN_IR_SEXT : KILN_IR_ZEXT;
        const ir_value wide_a = ir_convert(builder, extend, KILN_IR_I64, a);
        const ir_value product = BINARY(MUL, wide_a, ir_convert(builder, extend, KILN_IR_I64, b));
        return CONVERT(TRUNC, KILN_IR_I32, WITH(USHR, product, 32));
    }
    if (is_signed) {
        const ir_value high = BINARY(SUB, BINARY(UMULHI, a, b), BINARY(AND, WITH(SSHR, a, 63), b));
        return BINARY(SUB, high, BINARY(AND, WITH(SSHR, b, 63), a));
    }
    const ir_value a_low = WITH(AND, a, UINT32_MAX), a_high = WITH(USHR, a, 32);
    const ir_value b_low = WITH(AND, b, UINT32_MAX), b_high = WITH(USHR, b, 32);
    const ir_value carry = WITH(USHR, BINARY(MUL, a_low, b_low), 32);
    const ir_value first = BINARY(ADD, BINARY(MUL, a_high, b_low), carry);
    const ir_value second = BINARY(ADD, BINARY(MUL, a_low, b_high), WITH(AND, first, UINT32_MAX));
    const ir_value carries = BINARY(ADD, WITH(USHR, first, 32), WITH(USHR, second, 32));
    return BINARY(ADD, BINARY(MUL, a_high, b_high), carries);
}

/* Counts an i64's bits in its halves, for which the target may have an instruction. */
static ir_value count_halves(struct ir_builder *builder, kiln_ir_op op, ir_value a) {
    const ir_value low = ir_unary(builder, op, CONVERT(TRUNC, KILN_IR_I32, a));
    const ir_value high = ir_unary(builder, op, CONVERT(TRUNC, KILN_IR_I32, WITH(USHR, a, 32)));
    const ir_value sum = BINARY(ADD, low, high);
    return CONVERT(ZEXT, KILN_IR_I64,
                   op == KILN_IR_CLZ ? ir_select(builder, WITH(EQ, high, 32), sum, high) : sum);
}

static ir_value count_ones(struct ir_builder *builder, ir_value a) {
    a = BINARY(SUB, a, WITH(AND, WITH(USHR, a, 1), 0x55555555));
    a = BINARY(ADD, WITH(AND, a, 0x33333333), WITH(AND, WITH(USHR, a, 2), 0x33333333));
    a = WITH(AND, BINARY(ADD, a, WITH(USHR, a, 4)), 0x0f0f0f0f);
    return WITH(USHR, WITH(MUL, a, 0x01010101), 24);
}

static ir_value count_leading_zeros(struct ir_builder *builder, ir_value a) {
    for (unsigned shift = 1; shift < 32; shift *= 2)
        a = BINARY(OR, a, WITH(USHR, a, shift));
    return UNARY(POPCOUNT, WITH(XOR, a, UINT32_MAX));
}

/* Adding and taking away the power of two at which floats become whole rounds to nearest even. */
static ir_value round_whole(struct ir_builder *builder, kiln_ir_op op, ir_value a) {
    const kiln_ir_type type = ir_type(builder, a), bits_type = ir_bits_type(type);
    const ir_value whole = ir_float(builder, type, type == KILN_IR_F32 ? 0x1p23 : 0x1p52);
    const ir_value one = ir_float(builder, type, 1), size = UNARY(FABS, a);
    const ir_value sign = WITH(AND, CONVERT(BITCAST, bits_type, a), ir_type_mask(type) / 2 + 1);
    ir_value result = BINARY(FSUB, BINARY(FADD, size, whole), whole);
    if (op != KILN_IR_RINT)
        result = ir_select(builder, BINARY(FLT, size, result), BINARY(FSUB, result, one), result);
    result = CONVERT(BITCAST, type, BINARY(OR, CONVERT(BITCAST, bits_type, result), sign));
    if (op == KILN_IR_FLOOR)
        result = ir_select(builder, BINARY(FLT, a, result), BINARY(FSUB, result, one), result);
    if (op == KILN_IR_CEIL)
        result = ir_select(builder, BINARY(FLT, result, a), BINARY(FADD, result, one), result);
    return ir_select(builder, BINARY(FLT, size, whole), result, a);
}

static ir_value from_half(struct ir_builder *builder, ir_value a) {
    const ir_value size = WITH(AND, a, 0x7fff), shifted = WITH(SHL, size, 13);
    const ir_value tiny =
        BINARY(FMUL, CONVERT(UTOF, KILN_IR_F32, size), ir_float(builder, KILN_IR_F32, 0x1p-24));
    ir_value bits = WITH(ADD, shifted, (127U - 15) << 23);
    bits = ir_select(builder, WITH(ULT, size, 0x7c00), bits, WITH(OR, shifted, 0x7f800000));
    bits = ir_select(builder, WITH(ULT, size, 0x400), CONVERT(BITCAST, KILN_IR_I32, tiny), bits);
    return CONVERT(BITCAST, KILN_IR_F32, BINARY(OR, bits, WITH(SHL, WITH(AND, a, 0x8000), 16)));
}

static ir_value to_half(struct ir_builder *builder, ir_value a) {
    const ir_value bits = CONVERT(BITCAST, KILN_IR_I32, a), size = WITH(AND, bits, 0x7fffffff);
    /* Next to 0.5, an f32's last place is that of a denormal half. */
    const ir_value aligned = BINARY(FADD, UNARY(FABS, a), ir_float(builder, KILN_IR_F32, 0.5));
    const ir_value tiny = WITH(SUB, CONVERT(BITCAST, KILN_IR_I32, aligned), 0x3f000000);
    const ir_value odd = WITH(AND, WITH(USHR, size, 13), 1);
    ir_value half = WITH(USHR, BINARY(ADD, WITH(ADD, size, 0xfff - ((127U - 15) << 23)), odd), 13);
    half = ir_select(builder, WITH(ULT, size, (127U - 14) << 23), tiny, half);
    half = ir_select(builder, WITH(ULT, size, (127U + 16) << 23), half, ir_i32(builder, 0x7c00));
    half = ir_select(builder, WITH(ULE, size, 0x7f800000), half, ir_i32(builder, 0x7e00));
    return BINARY(OR, half, WITH(AND, WITH(USHR, bits, 16), 0x8000));
}

ir_value ir_expand(struct ir_builder *builder, const kiln_ir_instruction *instruction) {
    const kiln_ir_op op = instruction->op;
    const ir_value a = instruction->operands[0], b = instruction->operands[1];
    switch (op) {
    case KILN_IR_SMIN: return ir_select(builder, BINARY(SLT, a, b), a, b);
    case KILN_IR_SMAX: return ir_select(builder, BINARY(SLT, a, b), b, a);
    case KILN_IR_UMIN: return ir_select(builder, BINARY(ULT, a, b), a, b);
    case KILN_IR_UMAX: return ir_select(builder, BINARY(ULT, a, b), b, a);
    case KILN_IR_SMULHI:
    case KILN_IR_UMULHI: return multiply_high(builder, op == KILN_IR_SMULHI, a, b);
    case KILN_IR_CLZ:
    case KILN_IR_POPCOUNT:
        if (instruction->type == KILN_IR_I64)
            return count_halves(builder, op, a);
        return op == KILN_IR_CLZ ? count_leading_zeros(builder, a) : count_ones(builder, a);
    case KILN_IR_FMIN:
    case KILN_IR_FMAX: {
        const ir_value wins = op == KILN_IR_FMIN ? BINARY(FLT, a, b) : BINARY(FLT, b, a);
        return ir_select(builder, BINARY(OR, wins, BINARY(FNE, b, b)), a, b);
    }
    case KILN_IR_FLOOR:
    case KILN_IR_CEIL:
    case KILN_IR_FTRUNC:
    case KILN_IR_RINT: return round_whole(builder, op, a);
    case KILN_IR_FROM_HALF: return from_half(builder, a);
    case KILN_IR_TO_HALF: return to_half(builder, a);
    default: return KILN_IR_NONE;
    }
}
