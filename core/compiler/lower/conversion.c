/* Conversions of one lane between kinds of number, with their rounding and saturation. */
#include "compiler/library/library.h"
#include "compiler/lower/lower.h"

#include <math.h>

static uint64_t largest_of(enum type_kind kind) {
    return UINT64_MAX >> (64 - lower_width(kind) + lower_is_signed(kind));
}

static uint64_t least_of(enum type_kind kind) {
    return lower_is_signed(kind) ? ~largest_of(kind) : 0;
}

static ir_value integer_to_integer(struct lowering *lowering, enum type_kind from,
                                   enum type_kind to, ir_value lane, bool saturates) {
    struct ir_builder *ir = lowering->ir;
    const bool below = (int64_t)least_of(from) < (int64_t)least_of(to);
    const bool above = largest_of(from) > largest_of(to);
    if (saturates && below)
        lane = ir_binary_constant(ir, KILN_IR_SMAX, lane, least_of(to));
    if (saturates && above)
        lane = ir_binary_constant(ir, lower_is_signed(from) ? KILN_IR_SMIN : KILN_IR_UMIN, lane,
                                  largest_of(to));
    if (lower_width(to) == 64)
        return ir_convert(ir, lower_is_signed(from) ? KILN_IR_SEXT : KILN_IR_ZEXT, KILN_IR_I64,
                          lane);
    if (saturates || (!below && !above))
        return ir_convert(ir, KILN_IR_TRUNC, KILN_IR_I32, lane);
    return lower_from_bits(lowering, to, lane);
}

static ir_value truncate_to(struct lowering *lowering, enum type_kind to, ir_value number) {
    const ir_op op = to == TYPE_UINT || to == TYPE_ULONG ? KILN_IR_FTOU : KILN_IR_FTOS;
    return ir_convert(lowering->ir, op, lower_type(to), number);
}

/* A NaN gives the least value. */
static ir_value clamp_to(struct lowering *lowering, enum type_kind to, ir_value number) {
    struct ir_builder *ir = lowering->ir;
    const ir_type_id real = ir_type(ir, number), type = lower_type(to);
    const ir_value low = ir_float(ir, real, (double)(int64_t)least_of(to));
    if (lower_width(to) < 32) { /* both limits are floats exactly */
        const ir_value high = ir_float(ir, real, (double)largest_of(to));
        return truncate_to(
            lowering, to,
            ir_binary(ir, KILN_IR_FMIN, ir_binary(ir, KILN_IR_FMAX, number, low), high));
    }
    const ir_value past = ir_float(ir, real, ldexp(1, (int)lower_width(to) - lower_is_signed(to)));
    const ir_value lane =
        ir_select(ir, ir_binary(ir, KILN_IR_FLT, low, number), truncate_to(lowering, to, number),
                  ir_constant(ir, type, least_of(to)));
    return ir_select(ir, ir_binary(ir, KILN_IR_FLE, past, number),
                     ir_constant(ir, type, largest_of(to)), lane);
}

/* A NaN gives 0. */
static ir_value saturate_to(struct lowering *lowering, enum type_kind to, ir_value number) {
    struct ir_builder *ir = lowering->ir;
    const ir_value lane = clamp_to(lowering, to, number);
    if (!lower_is_signed(to))
        return lane;
    return ir_select(ir, ir_binary(ir, KILN_IR_FEQ, number, number), lane,
                     ir_constant(ir, lower_type(to), 0));
}

static ir_value float_to_integer(struct lowering *lowering, enum type_kind to, ir_value number,
                                 enum rounding rounding, bool saturates) {
    static const uint8_t rounders[] = {[ROUNDING_EVEN] = KILN_IR_RINT,
                                       [ROUNDING_ZERO] = 0,
                                       [ROUNDING_UP] = KILN_IR_CEIL,
                                       [ROUNDING_DOWN] = KILN_IR_FLOOR};
    struct ir_builder *ir = lowering->ir;
    if (rounders[rounding])
        number = ir_unary(ir, rounders[rounding], number);
    if (saturates)
        return saturate_to(lowering, to, number);
    /* Hardware differs on numbers that do not fit, so checked code decides for it. */
    return lower_from_bits(lowering, to,
                           lower_is_checked(lowering)
                               ? saturate_to(lowering, lower_width(to) < 32 ? TYPE_INT : to, number)
                               : truncate_to(lowering, to, number));
}

static ir_value round_in_library(struct lowering *lowering, enum type_kind from, enum type_kind to,
                                 ir_value lane, enum rounding rounding, bool saturates) {
    static const uint8_t modes[] = {[ROUNDING_EVEN] = LIBRARY_TO_NEAREST,
                                    [ROUNDING_ZERO] = LIBRARY_TO_ZERO,
                                    [ROUNDING_UP] = LIBRARY_UPWARD,
                                    [ROUNDING_DOWN] = LIBRARY_DOWNWARD};
    const struct float_format format = type_format(to);
    const uint32_t details[] = {modes[rounding], format.exponent_bits, format.fraction_bits,
                                (uint32_t)format_overflow(format), saturates};
    struct value arguments[1 + COUNT_OF(details)] = {lower_scalar(from, lane)};
    for (size_t i = 0; i < COUNT_OF(details); i++)
        arguments[1 + i] = lower_scalar(TYPE_INT, ir_i32(lowering->ir, details[i]));
    const char *name = to == TYPE_DOUBLE ? "to_f64" : to == TYPE_FLOAT ? "to_f32" : "to_small";
    return lower_library(lowering, name, arguments).lanes[0];
}

/* Brings a number within the largest of a format. A NaN stays one. */
static ir_value confine_to(struct ir_builder *ir, struct float_format format, ir_value number) {
    const ir_value high = ir_float(ir, ir_type(ir, number), format_largest(format));
    const ir_value low = ir_unary(ir, KILN_IR_FNEG, high);
    number = ir_select(ir, ir_binary(ir, KILN_IR_FLT, high, number), high, number);
    return ir_select(ir, ir_binary(ir, KILN_IR_FLT, number, low), low, number);
}

/* From an f32 or an f64. */
static ir_value float_to_float(struct lowering *lowering, enum type_kind from, enum type_kind to,
                               ir_value number, enum rounding rounding, bool saturates) {
    /* From f64 to a small float in two steps would round twice. */
    if (lower_width(to) < lower_width(from) &&
        (!rounds_to_nearest(rounding) || (from == TYPE_DOUBLE && lower_is_small_float(to))))
        return round_in_library(lowering, from, to, number, rounding, saturates);
    if (saturates)
        number = confine_to(lowering->ir, type_format(to), number);
    if (lower_is_small_float(to))
        return lower_narrow(lowering, to, number);
    return ir_convert(lowering->ir, KILN_IR_FCONVERT, lower_type(to), number);
}

/* An f32 that rounds to `to` as the integer would. Where an f32 must round it, it is far past the
 * largest of any small float but bfloat. */
static ir_value stand_in(struct lowering *lowering, enum type_kind from, enum type_kind to,
                         ir_value lane) {
    if (to != TYPE_BFLOAT || lower_width(from) < 32)
        return lower_cast(lowering, from, TYPE_FLOAT, lane);
    const struct value integer = lower_scalar(from, lane);
    return lower_library(lowering, "to_odd", &integer).lanes[0];
}

static ir_value integer_to_float(struct lowering *lowering, enum type_kind from, enum type_kind to,
                                 ir_value lane, enum rounding rounding, bool saturates) {
    if (lower_is_small_float(to))
        return float_to_float(lowering, TYPE_FLOAT, to, stand_in(lowering, from, to, lane),
                              rounding, saturates);
    if (rounds_to_nearest(rounding) || lower_width(from) < lower_width(to))
        return ir_convert(lowering->ir, lower_is_signed(from) ? KILN_IR_STOF : KILN_IR_UTOF,
                          lower_type(to), lane);
    const enum type_kind wide = lower_is_signed(from) ? TYPE_LONG : TYPE_ULONG;
    return round_in_library(lowering, wide, to, lower_cast(lowering, from, wide, lane), rounding,
                            false);
}

ir_value lower_convert(struct lowering *lowering, enum type_kind from, enum type_kind to,
                       ir_value lane, enum rounding rounding, bool saturates) {
    struct ir_builder *ir = lowering->ir;
    if (from == to && !(saturates && lower_is_float(to)))
        return lane;
    if (to == TYPE_BOOL)
        return lower_operate(lowering, OPERATION_NOT_EQUAL, from, lane,
                             ir_constant(ir, lower_type(from), 0), 0);
    if (from == TYPE_BOOL)
        return ir_select(ir, lane, lower_cast(lowering, TYPE_UCHAR, to, ir_i32(ir, 1)),
                         ir_constant(ir, lower_type(to), 0));
    if (!lower_is_float(from))
        return lower_is_float(to) ? integer_to_float(lowering, from, to, lane, rounding, saturates)
                                  : integer_to_integer(lowering, from, to, lane, saturates);
    lane = lower_widen(lowering, from, lane);
    return lower_is_float(to)
               ? float_to_float(lowering, lower_widened(from), to, lane, rounding, saturates)
               : float_to_integer(lowering, to, lane, rounding, saturates);
}
