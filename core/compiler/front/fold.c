/* Scalars are folded as the tree is built. Vectors are folded only for __constant data. */
#include "compiler/front/fold.h"

#include <math.h>

uint64_t fold_wrap(const struct type *type, uint64_t value) {
    const uint32_t unused = 64 - 8 * type->bytes;
    return type_is_signed(type) ? (uint64_t)((int64_t)(value << unused) >> unused)
                                : value << unused >> unused;
}

/* The exponent of the last place of the halves near a finite value. */
static int half_last_place(double value) { return fabs(value) < 0x1p-14 ? -24 : ilogb(value) - 10; }

/* Which NaN an operation gives depends on the host, so all become one. */
double fold_round(enum type_kind kind, double value) {
    if (isnan(value))
        return NAN;
    if (kind != TYPE_HALF)
        return kind == TYPE_FLOAT ? (float)value : value;
    if (fabs(value) >= 65520)
        return copysign(INFINITY, value);
    const int place = half_last_place(value);
    return ldexp(rint(ldexp(value, -place)), place);
}

static double integer_to_float(enum type_kind kind, bool is_signed, uint64_t value) {
    if (kind == TYPE_FLOAT) /* through a double, it would be rounded twice */
        return is_signed ? (float)(int64_t)value : (float)value;
    return fold_round(kind, is_signed ? (double)(int64_t)value : (double)value);
}

static bool float_to_integer(const struct type *to, double value, uint64_t *out) {
    const bool is_signed = type_is_signed(to);
    const double whole = trunc(value), bound = ldexp(1, (int)(8 * to->bytes - is_signed));
    if (!(whole < bound && whole >= (is_signed ? -bound : 0)))
        return false;
    *out = is_signed ? (uint64_t)(int64_t)whole : (uint64_t)whole;
    return true;
}

bool fold_convert(const struct type *to, const struct type *from, union number a,
                  union number *out) {
    if (to->kind == TYPE_VOID || (to->kind == TYPE_POINTER && a.integer != 0))
        return false;
    if (to->kind == TYPE_BOOL)
        out->integer = type_is_float(from) ? a.real != 0 : a.integer != 0;
    else if (type_is_float(to))
        out->real = type_is_float(from)
                        ? fold_round(to->kind, a.real)
                        : integer_to_float(to->kind, type_is_signed(from), a.integer);
    else if (type_is_float(from))
        return float_to_integer(to, a.real, &out->integer);
    else
        out->integer = fold_wrap(to, a.integer);
    return true;
}

static bool compare(enum operation operation, bool is_less, bool is_equal, bool is_greater) {
    switch (operation) {
    case OPERATION_EQUAL: return is_equal;
    case OPERATION_NOT_EQUAL: return !is_equal;
    case OPERATION_LESS: return is_less;
    case OPERATION_LESS_EQUAL: return is_less || is_equal;
    case OPERATION_GREATER: return is_greater;
    default: return is_greater || is_equal;
    }
}

/* A double is wide enough that rounding twice does no harm to these operations. */
static union number float_operation(enum operation operation, enum type_kind kind, double a,
                                    double b) {
    switch (operation) {
    case OPERATION_NEGATE: return (union number){.real = -a};
    case OPERATION_ADD: return (union number){.real = fold_round(kind, a + b)};
    case OPERATION_SUBTRACT: return (union number){.real = fold_round(kind, a - b)};
    case OPERATION_MULTIPLY: return (union number){.real = fold_round(kind, a * b)};
    case OPERATION_DIVIDE: return (union number){.real = fold_round(kind, a / b)};
    default: return (union number){compare(operation, (a < b), a == b, (a > b))};
    }
}

static uint64_t integer_operation(enum operation operation, const struct type *type, uint64_t a,
                                  uint64_t b) {
    const bool is_signed = type_is_signed(type);
    const int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    const uint32_t count = b & (8 * type->bytes - 1);
    switch (operation) {
    case OPERATION_NEGATE: return -a;
    case OPERATION_COMPLEMENT: return ~a;
    case OPERATION_ADD: return a + b;
    case OPERATION_SUBTRACT: return a - b;
    case OPERATION_MULTIPLY: return a * b;
    case OPERATION_DIVIDE: return is_signed ? (uint64_t)(signed_a / signed_b) : a / b;
    case OPERATION_REMAINDER: return is_signed ? (uint64_t)(signed_a % signed_b) : a % b;
    case OPERATION_AND:
    case OPERATION_LOGICAL_AND: return a & b;
    case OPERATION_OR:
    case OPERATION_LOGICAL_OR: return a | b;
    case OPERATION_XOR: return a ^ b;
    case OPERATION_SHIFT_LEFT: return a << count;
    case OPERATION_SHIFT_RIGHT: return is_signed ? (uint64_t)(signed_a >> count) : a >> count;
    case OPERATION_NOT: return !a;
    default: break;
    }
    const bool is_less = is_signed ? signed_a < signed_b : a < b;
    return compare(operation, is_less, a == b, !is_less && a != b);
}

bool fold_operation(enum operation operation, const struct type *type, union number a,
                    union number b, union number *out) {
    if (type_is_float(type)) {
        *out = float_operation(operation, type->kind, a.real, b.real);
        return true;
    }
    if (operation == OPERATION_DIVIDE || operation == OPERATION_REMAINDER) {
        const uint64_t least = UINT64_MAX << (8 * type->bytes - 1);
        if (b.integer == 0 ||
            (type_is_signed(type) && a.integer == least && b.integer == UINT64_MAX))
            return false;
    }
    out->integer = fold_wrap(type, integer_operation(operation, type, a.integer, b.integer));
    return true;
}

/* ---- Constant data ---- */

static uint64_t half_bits(double value) {
    const uint64_t sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return sign | (isnan(value) ? 0x7e00 : 0x7c00);
    const int place = half_last_place(value);
    return sign | (((uint64_t)(place + 24) << 10) + (uint64_t)ldexp(fabs(value), -place));
}

static double half_value(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(fraction + 1024, exponent - 25);
    return bits & 0x8000 ? -size : size;
}

union single {
    uint32_t bits;
    float real;
};

union number fold_load(const struct type *type, const uint8_t *bytes) {
    uint64_t bits = 0;
    for (uint32_t i = 0; i < type->bytes; i++)
        bits |= (uint64_t)bytes[i] << 8 * i;
    if (type->kind == TYPE_HALF)
        return (union number){.real = half_value(bits)};
    if (type->kind == TYPE_FLOAT)
        return (union number){.real = (union single){(uint32_t)bits}.real};
    return (union number){fold_wrap(type, bits)};
}

static void store(const struct type *type, union number value, uint8_t *bytes) {
    const uint64_t bits = type->kind == TYPE_HALF ? half_bits(value.real)
                          : type->kind == TYPE_FLOAT
                              ? (union single){.real = (float)value.real}.bits
                              : value.integer;
    for (uint32_t i = 0; i < type->bytes; i++)
        bytes[i] = (uint8_t)(bits >> 8 * i);
}

/* An operation or a conversion, given the bytes of its operands. */
static __attribute__((noinline)) bool fold_lanes(const struct expression *expression,
                                                 const uint8_t *a, const uint8_t *b, uint8_t *out) {
    const struct type *from = type_lane(expression->a->type), *to = type_lane(expression->type);
    if (!from || !to || to->kind == TYPE_VOID)
        return false;
    for (uint32_t lane = 0; lane < expression->type->lanes; lane++) {
        const union number left = fold_load(from, a + lane * from->bytes);
        const union number right = b ? fold_load(from, b + lane * from->bytes) : left;
        union number result;
        if (expression->kind == EXPRESSION_CONVERT
                ? !fold_convert(to, from, left, &result)
                : !fold_operation(expression->operation, from, left, right, &result))
            return false;
        if (expression->operation >= OPERATION_EQUAL && expression->type->lanes > 1)
            result.integer = -result.integer;
        store(to, result, out + lane * to->bytes);
    }
    return true;
}

static const uint8_t *fold_parts(struct arena *arena, const struct expression *vector,
                                 uint8_t *out) {
    for (uint32_t i = 0, offset = 0; i < vector->argument_count; i++) {
        const struct expression *part = vector->arguments[i];
        const uint8_t *bytes = fold_bytes(arena, part);
        if (!bytes)
            return NULL;
        const uint32_t size = part->type->lanes * type_lane(part->type)->bytes;
        memcpy(out + offset, bytes, size);
        offset += size;
    }
    return out;
}

static bool add_offset(struct arena *arena, const struct expression *sum, uint64_t *offset) {
    const uint8_t *index = fold_bytes(arena, sum->b);
    if (!index)
        return false;
    const uint64_t bytes = fold_load(sum->b->type, index).integer * sum->type->element->bytes;
    *offset += sum->operation == OPERATION_SUBTRACT ? -bytes : bytes;
    return true;
}

/* What lies at a fixed address within a variable. */
static const uint8_t *fold_element(struct arena *arena, const struct expression *place) {
    struct fixed_address address;
    if (!fold_address(arena, place, &address) || !address.variable || !address.variable->data)
        return NULL;
    const struct type *whole = address.variable->type;
    const bool is_inside =
        address.offset <= whole->bytes && place->type->bytes <= whole->bytes - address.offset;
    return is_inside && !whole->holds_pointer ? address.variable->data + address.offset : NULL;
}

static const uint8_t *fold_choice(struct arena *arena, const struct expression *choice) {
    const uint8_t *truth = choice->a->type->lanes == 1 ? fold_bytes(arena, choice->a) : NULL;
    if (!truth)
        return NULL;
    if (choice->kind == EXPRESSION_CONDITIONAL)
        return fold_bytes(arena, *truth ? choice->b : choice->c);
    return *truth == (choice->operation == OPERATION_LOGICAL_OR) ? truth
                                                                 : fold_bytes(arena, choice->b);
}

const uint8_t *fold_bytes(struct arena *arena, const struct expression *expression) {
    const struct type *type = expression->type;
    if (expression->kind == EXPRESSION_DEREFERENCE)
        return fold_element(arena, expression);
    if (expression->kind == EXPRESSION_CONDITIONAL ||
        expression->operation == OPERATION_LOGICAL_AND ||
        expression->operation == OPERATION_LOGICAL_OR)
        return fold_choice(arena, expression);
    const uint8_t *a = NULL, *b = NULL;
    if ((expression->a && !(a = fold_bytes(arena, expression->a))) ||
        (expression->b && !(b = fold_bytes(arena, expression->b))))
        return NULL;
    switch (expression->kind) {
    case EXPRESSION_VARIABLE: return type->holds_pointer ? NULL : expression->variable->data;
    case EXPRESSION_MEMBER: return a + expression->offset;
    case EXPRESSION_LOAD:
    case EXPRESSION_BITCAST: return a;
    default: break;
    }
    if (!type_is_number(type) && type->kind != TYPE_POINTER)
        return NULL;
    uint8_t *out = arena_allocate(arena, type->bytes, 1);
    switch (expression->kind) {
    case EXPRESSION_CONSTANT: store(type, (union number){expression->integer}, out); return out;
    case EXPRESSION_VECTOR: return fold_parts(arena, expression, out);
    case EXPRESSION_SPLAT:
    case EXPRESSION_SWIZZLE:
        for (uint32_t lane = 0, size = type_lane(type)->bytes; lane < type->lanes; lane++)
            memcpy(out + lane * size, a + expression->lanes[lane] * size, size);
        return out;
    case EXPRESSION_CONVERT:
    case EXPRESSION_UNARY:
    case EXPRESSION_BINARY: return fold_lanes(expression, a, b, out) ? out : NULL;
    default: return NULL;
    }
}

bool fold_address(struct arena *arena, const struct expression *expression,
                  struct fixed_address *out) {
    *out = (struct fixed_address){0};
    for (;; expression = expression->a) {
        switch (expression->kind) {
        case EXPRESSION_VARIABLE:
            out->variable = expression->variable;
            return expression->qualifiers.space == SPACE_CONSTANT;
        case EXPRESSION_CONSTANT: return expression->type->kind == TYPE_POINTER;
        case EXPRESSION_MEMBER: out->offset += expression->offset; break;
        case EXPRESSION_ADDRESS:
        case EXPRESSION_DEREFERENCE: break;
        case EXPRESSION_CONVERT:
            if (expression->type->kind != TYPE_POINTER)
                return false;
            break;
        case EXPRESSION_OFFSET:
            if (!add_offset(arena, expression, &out->offset))
                return false;
            break;
        default: return false;
        }
    }
}
