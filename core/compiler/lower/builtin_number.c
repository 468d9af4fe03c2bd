/* The built-in functions on numbers that are an operation or two of the IR. */
#include "compiler/lower/builtin.h"

enum {
    HALF_NAN = 0x7e00,
    HALF_ONE = 0x3c00,
};

static uint64_t sign_bit(enum type_kind kind) { return (uint64_t)1 << (lower_width(kind) - 1); }

static ir_value masked(struct lowering *lowering, enum type_kind kind, ir_value lane,
                       uint64_t mask) {
    return ir_binary_constant(lowering->ir, KILN_IR_AND, lower_to_bits(lowering, kind, lane), mask);
}

/* ---- Conversions and floats ---- */

static ir_value convert(struct lowering *lowering, const struct call *call, const ir_value *x) {
    const struct builtin *builtin = &call->expression->builtin;
    return lower_convert(lowering, call->kind, call->result->kind, x[0], builtin->rounding,
                         builtin->saturates);
}

static ir_value float_operation(struct lowering *lowering, const struct call *call,
                                const ir_value *x) {
    const ir_value number = lower_widen(lowering, call->kind, x[0]);
    return lower_narrow(lowering, call->kind,
                        call->detail == KILN_IR_FSQRT
                            ? lower_rounded(lowering, KILN_IR_FSQRT, number, KILN_IR_NONE)
                            : ir_unary(lowering->ir, call->detail, number));
}

static ir_value copy_sign(struct lowering *lowering, const struct call *call, const ir_value *x) {
    const ir_value size = masked(lowering, call->kind, x[0], sign_bit(call->kind) - 1);
    const ir_value sign = masked(lowering, call->kind, x[1], sign_bit(call->kind));
    return lower_from_bits(lowering, call->kind, ir_binary(lowering->ir, KILN_IR_OR, size, sign));
}

static ir_value divide(struct lowering *lowering, const struct call *call, const ir_value *x) {
    if (call->expression->argument_count == 2)
        return ir_binary(lowering->ir, KILN_IR_FDIV, x[0], x[1]);
    return ir_binary(lowering->ir, KILN_IR_FDIV, ir_float(lowering->ir, KILN_IR_F32, 1), x[0]);
}

/* Also mad24 and mul24, whose operands are in range or give any answer. */
static ir_value multiply_add(struct lowering *lowering, const struct call *call,
                             const ir_value *x) {
    const ir_value product =
        lower_operate(lowering, OPERATION_MULTIPLY, call->kind, x[0], x[1], KILN_IR_CONTRACT);
    if (call->expression->argument_count == 2)
        return product;
    return lower_operate(lowering, OPERATION_ADD, call->kind, product, x[2], KILN_IR_CONTRACT);
}

static ir_value extreme(struct lowering *lowering, const struct call *call, const ir_value *x) {
    return lower_extreme(lowering, call->detail, call->kind, x[0], x[1]);
}

static ir_value clamp(struct lowering *lowering, const struct call *call, const ir_value *x) {
    return lower_extreme(lowering, false, call->kind,
                         lower_extreme(lowering, true, call->kind, x[0], x[1]), x[2]);
}

/* ---- The few functions of half that f32 gets wrong ---- */

static struct value make_nan(struct lowering *lowering, const struct call *call) {
    if (call->result->kind != TYPE_HALF)
        return lower_in_library(lowering, call, "nan");
    struct value result = {0};
    for (uint32_t lane = 0; lane < call->result->lanes; lane++)
        result.lanes[lane] = ir_i32(lowering->ir, HALF_NAN);
    return result;
}

static struct value next_after(struct lowering *lowering, const struct call *call) {
    if (call->kind != TYPE_HALF)
        return lower_in_library(lowering, call, "nextafter");
    struct value result = {0};
    for (uint32_t lane = 0; lane < call->result->lanes; lane++) {
        const struct value bits[] = {lower_scalar(TYPE_HALF, call->arguments[0].lanes[lane]),
                                     lower_scalar(TYPE_HALF, call->arguments[1].lanes[lane])};
        result.lanes[lane] = lower_library(lowering, "nextafter", bits).lanes[0];
    }
    return result;
}

static struct value fraction(struct lowering *lowering, const struct call *call) {
    struct ir_builder *ir = lowering->ir;
    struct value result = lower_in_library(lowering, call, "fract");
    for (uint32_t lane = 0; call->kind == TYPE_HALF && lane < call->result->lanes; lane++)
        result.lanes[lane] =
            ir_select(ir, ir_binary_constant(ir, KILN_IR_EQ, result.lanes[lane], HALF_ONE),
                      ir_i32(ir, HALF_ONE - 1), result.lanes[lane]);
    return result;
}

/* ---- Integers ---- */

static ir_value absolute(struct lowering *lowering, const struct call *call, const ir_value *x) {
    struct ir_builder *ir = lowering->ir;
    if (!lower_is_signed(call->kind))
        return x[0];
    const ir_value negated =
        ir_binary(ir, KILN_IR_SUB, ir_constant(ir, ir_type(ir, x[0]), 0), x[0]);
    return ir_binary(ir, KILN_IR_SMAX, x[0], negated);
}

static ir_value count_bits(struct lowering *lowering, const struct call *call, const ir_value *x) {
    const uint32_t width = lower_width(call->kind);
    const ir_value count =
        ir_unary(lowering->ir, call->detail, lower_to_bits(lowering, call->kind, x[0]));
    return call->detail == KILN_IR_CLZ && width < 32
               ? ir_binary_constant(lowering->ir, KILN_IR_SUB, count, 32 - width)
               : count;
}

static ir_value multiply_high(struct lowering *lowering, const struct call *call,
                              const ir_value *x) {
    struct ir_builder *ir = lowering->ir;
    const bool is_signed = lower_is_signed(call->kind);
    if (lower_width(call->kind) >= 32)
        return ir_binary(ir, is_signed ? KILN_IR_SMULHI : KILN_IR_UMULHI, x[0], x[1]);
    return ir_binary_constant(ir, is_signed ? KILN_IR_SSHR : KILN_IR_USHR,
                              ir_binary(ir, KILN_IR_MUL, x[0], x[1]), lower_width(call->kind));
}

static ir_value upsample(struct lowering *lowering, const struct call *call, const ir_value *x) {
    struct ir_builder *ir = lowering->ir;
    const kiln_ir_type type = lower_type(call->result->kind);
    const ir_value high = ir_binary_constant(
        ir, KILN_IR_SHL, ir_convert(ir, KILN_IR_ZEXT, type, x[0]), lower_width(call->kind));
    return ir_binary(ir, KILN_IR_OR, high, ir_convert(ir, KILN_IR_ZEXT, type, x[1]));
}

/* ---- Geometry ---- */

/* Four lanes of f32 or f64. */
static struct value padded(struct lowering *lowering, const struct value *vector) {
    const enum type_kind kind = vector->type->kind;
    struct value result = {.type = type_of(kind == TYPE_HALF ? TYPE_FLOAT : kind, 4)};
    for (uint32_t lane = 0; lane < 4; lane++)
        result.lanes[lane] = lane < vector->type->lanes
                                 ? lower_widen(lowering, kind, vector->lanes[lane])
                                 : ir_constant(lowering->ir, lower_type(result.type->kind), 0);
    return result;
}

static struct value narrowed(struct lowering *lowering, const struct call *call,
                             struct value value) {
    for (uint32_t lane = 0; lane < call->result->lanes; lane++)
        value.lanes[lane] = lower_narrow(lowering, call->kind, value.lanes[lane]);
    return value;
}

static struct value dot(struct lowering *lowering, const struct call *call) {
    struct value a = padded(lowering, &call->arguments[0]);
    const struct value b = padded(lowering, &call->arguments[1]);
    for (uint32_t lane = 0; lane < call->arguments[0].type->lanes; lane++) {
        const ir_value product = lower_operate(lowering, OPERATION_MULTIPLY, a.type->kind,
                                               a.lanes[lane], b.lanes[lane], KILN_IR_CONTRACT);
        a.lanes[0] = lane ? lower_operate(lowering, OPERATION_ADD, a.type->kind, product,
                                          a.lanes[0], KILN_IR_CONTRACT)
                          : product;
    }
    return narrowed(lowering, call, a);
}

/* Never fused, so that the product of parallel vectors is zero. */
static struct value cross(struct lowering *lowering, const struct call *call) {
    struct ir_builder *ir = lowering->ir;
    const struct value a = padded(lowering, &call->arguments[0]);
    const struct value b = padded(lowering, &call->arguments[1]);
    struct value result = {.lanes[3] = ir_constant(ir, lower_type(a.type->kind), 0)};
    for (uint32_t lane = 0; lane < 3; lane++) {
        const uint32_t next = (lane + 1) % 3, last = (lane + 2) % 3;
        const ir_value forward = ir_binary(ir, KILN_IR_FMUL, a.lanes[next], b.lanes[last]);
        const ir_value backward = ir_binary(ir, KILN_IR_FMUL, a.lanes[last], b.lanes[next]);
        result.lanes[lane] = ir_binary(ir, KILN_IR_FSUB, forward, backward);
    }
    return narrowed(lowering, call, result);
}

/* A length or a direction: of one vector, or of the difference of two. `detail` is whether fast. */
static struct value measure(struct lowering *lowering, const struct call *call) {
    struct value vector = padded(lowering, &call->arguments[0]);
    const char *name = call->expression->builtin.name;
    if (call->expression->argument_count == 2) {
        const struct value other = padded(lowering, &call->arguments[1]);
        for (uint32_t lane = 0; lane < 4; lane++)
            vector.lanes[lane] =
                ir_binary(lowering->ir, KILN_IR_FSUB, vector.lanes[lane], other.lanes[lane]);
        name = call->detail ? "fast_length" : "length";
    }
    return narrowed(lowering, call, lower_library(lowering, name, &vector));
}

/* ---- Relations ---- */

static ir_value compare(struct lowering *lowering, const struct call *call, const ir_value *x) {
    return lower_truth(lowering, call->result,
                       lower_operate(lowering, call->detail, call->kind, x[0], x[1], 0));
}

enum test { LESS_OR_GREATER, ORDERED, UNORDERED, FINITE, INFINITE, NORMAL, SIGNED };

static ir_value run_test(struct lowering *lowering, enum test test, enum type_kind kind, ir_value a,
                         ir_value b) {
    static const uint8_t fraction_bits[] = {
        [TYPE_HALF] = 10, [TYPE_FLOAT] = 23, [TYPE_DOUBLE] = 52};
    struct ir_builder *ir = lowering->ir;
    const uint64_t least_normal = (uint64_t)1 << fraction_bits[kind];
    const uint64_t infinity = sign_bit(kind) - least_normal;
    const ir_value size = masked(lowering, kind, a, sign_bit(kind) - 1);
    switch (test) {
    case FINITE: return ir_binary_constant(ir, KILN_IR_ULT, size, infinity);
    case INFINITE: return ir_binary_constant(ir, KILN_IR_EQ, size, infinity);
    case NORMAL:
        return ir_binary_constant(ir, KILN_IR_ULT,
                                  ir_binary_constant(ir, KILN_IR_SUB, size, least_normal),
                                  infinity - least_normal);
    case SIGNED:
        return ir_binary_constant(ir, KILN_IR_NE, masked(lowering, kind, a, sign_bit(kind)), 0);
    case ORDERED: return ir_unary(ir, KILN_IR_NOT, run_test(lowering, UNORDERED, kind, a, b));
    default: break;
    }
    const enum operation operation = test == UNORDERED ? OPERATION_NOT_EQUAL : OPERATION_LESS;
    const ir_value first =
        lower_operate(lowering, operation, kind, a, test == UNORDERED ? a : b, 0);
    const ir_value second =
        lower_operate(lowering, operation, kind, b, test == UNORDERED ? b : a, 0);
    return ir_binary(ir, KILN_IR_OR, first, second);
}

static ir_value classify(struct lowering *lowering, const struct call *call, const ir_value *x) {
    return lower_truth(lowering, call->result,
                       run_test(lowering, call->detail, call->kind, x[0],
                                x[call->expression->argument_count - 1]));
}

static ir_value top_bit_of(struct lowering *lowering, enum type_kind kind, ir_value lane) {
    if (lower_is_signed(kind))
        return lower_top_bit(lowering, lane);
    return ir_binary_constant(lowering->ir, KILN_IR_NE,
                              masked(lowering, kind, lane, sign_bit(kind)), 0);
}

static struct value combine_top_bits(struct lowering *lowering, const struct call *call) {
    const struct value *vector = &call->arguments[0];
    ir_value bits = vector->lanes[0];
    for (uint32_t lane = 1; lane < vector->type->lanes; lane++)
        bits = ir_binary(lowering->ir, call->detail, bits, vector->lanes[lane]);
    return lower_scalar(
        TYPE_INT, lower_truth(lowering, call->result, top_bit_of(lowering, call->kind, bits)));
}

static ir_value select_lane(struct lowering *lowering, const struct call *call, const ir_value *x) {
    const enum type_kind kind = call->arguments[2].type->kind;
    return ir_select(lowering->ir,
                     call->result->lanes > 1 ? top_bit_of(lowering, kind, x[2])
                                             : lower_cast(lowering, kind, TYPE_BOOL, x[2]),
                     x[1], x[0]);
}

static ir_value select_bits(struct lowering *lowering, const struct call *call, const ir_value *x) {
    struct ir_builder *ir = lowering->ir;
    ir_value bits[3];
    for (size_t i = 0; i < COUNT_OF(bits); i++)
        bits[i] = lower_to_bits(lowering, call->kind, x[i]);
    const ir_value change =
        ir_binary(ir, KILN_IR_AND, ir_binary(ir, KILN_IR_XOR, bits[0], bits[1]), bits[2]);
    return lower_from_bits(lowering, call->kind, ir_binary(ir, KILN_IR_XOR, bits[0], change));
}

static struct value shuffle(struct lowering *lowering, const struct call *call) {
    const uint32_t sources = call->expression->argument_count - 1,
                   each = call->arguments[0].type->lanes;
    ir_value lanes[2 * MAX_LANES];
    for (uint32_t i = 0; i < sources * each; i++)
        lanes[i] = call->arguments[i / each].lanes[i % each];
    struct value result = {0};
    for (uint32_t lane = 0; lane < call->result->lanes; lane++) {
        const ir_value choice = ir_binary_constant(
            lowering->ir, KILN_IR_AND, call->arguments[sources].lanes[lane], sources * each - 1);
        result.lanes[lane] = lower_choose(lowering, lanes, sources * each, choice);
    }
    return result;
}

const struct builtin_rule lower_number_rules[] = {
    {"convert", NULL, convert},
    {"fabs", NULL, float_operation, KILN_IR_FABS},
    {"sqrt", NULL, float_operation, KILN_IR_FSQRT},
    {"floor", NULL, float_operation, KILN_IR_FLOOR},
    {"ceil", NULL, float_operation, KILN_IR_CEIL},
    {"trunc", NULL, float_operation, KILN_IR_FTRUNC},
    {"rint", NULL, float_operation, KILN_IR_RINT},
    {"copysign", NULL, copy_sign},
    {"half_divide", NULL, divide},
    {"half_recip", NULL, divide},
    {"mad", NULL, multiply_add},
    {"mad24", NULL, multiply_add},
    {"mul24", NULL, multiply_add},
    {"min", NULL, extreme, false},
    {"max", NULL, extreme, true},
    {"fmin", NULL, extreme, false},
    {"fmax", NULL, extreme, true},
    {"clamp", NULL, clamp},
    {"nan", make_nan},
    {"nextafter", next_after},
    {"fract", fraction},

    {"abs", NULL, absolute},
    {"clz", NULL, count_bits, KILN_IR_CLZ},
    {"popcount", NULL, count_bits, KILN_IR_POPCOUNT},
    {"mul_hi", NULL, multiply_high},
    {"upsample", NULL, upsample},

    {"dot", dot},
    {"cross", cross},
    {"length", measure},
    {"distance", measure},
    {"normalize", measure},
    {"fast_length", measure, NULL, true},
    {"fast_distance", measure, NULL, true},
    {"fast_normalize", measure, NULL, true},

    {"isequal", NULL, compare, OPERATION_EQUAL},
    {"isnotequal", NULL, compare, OPERATION_NOT_EQUAL},
    {"isgreater", NULL, compare, OPERATION_GREATER},
    {"isgreaterequal", NULL, compare, OPERATION_GREATER_EQUAL},
    {"isless", NULL, compare, OPERATION_LESS},
    {"islessequal", NULL, compare, OPERATION_LESS_EQUAL},
    {"islessgreater", NULL, classify, LESS_OR_GREATER},
    {"isordered", NULL, classify, ORDERED},
    {"isunordered", NULL, classify, UNORDERED},
    {"isnan", NULL, classify, UNORDERED},
    {"isfinite", NULL, classify, FINITE},
    {"isinf", NULL, classify, INFINITE},
    {"isnormal", NULL, classify, NORMAL},
    {"signbit", NULL, classify, SIGNED},
    {"any", combine_top_bits, NULL, KILN_IR_OR},
    {"all", combine_top_bits, NULL, KILN_IR_AND},
    {"select", NULL, select_lane},
    {"bitselect", NULL, select_bits},
    {"shuffle", shuffle},
    {"shuffle2", shuffle},
    {0},
};
