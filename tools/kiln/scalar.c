/* Converts numbers. Like every device that Kiln drives, the host is little-endian. */
#include "scalar.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct traits {
    bool is_signed;
    int precision;    /* a float's bits; 0 for an integer */
    int least_digits; /* any decimal of this length survives the type */
} traits[] = {
    [KILN_TYPE_I8] = {true},          [KILN_TYPE_I16] = {true},
    [KILN_TYPE_I32] = {true},         [KILN_TYPE_I64] = {true},
    [KILN_TYPE_F16] = {true, 11, 3},  [KILN_TYPE_F32] = {true, 24, 6},
    [KILN_TYPE_F64] = {true, 53, 15},
};

bool scalar_is_float(kiln_type type) { return traits[type].precision != 0; }
bool scalar_is_signed(kiln_type type) { return traits[type].is_signed; }

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_ONE = 1 << 10 };

static double half_to_double(uint16_t bits) {
    const int magnitude = bits & ~HALF_SIGN, exponent = magnitude / HALF_ONE;
    double value = magnitude == HALF_INFINITY ? INFINITY : NAN;
    if (magnitude < HALF_INFINITY)
        value = exponent ? ldexp(HALF_ONE + magnitude % HALF_ONE, exponent - 25)
                         : ldexp(magnitude, -24);
    return bits & HALF_SIGN ? -value : value;
}

static uint16_t double_to_half(double value) {
    const int sign = signbit(value) ? HALF_SIGN : 0;
    if (!(fabs(value) < 65520))
        return sign | (isnan(value) ? HALF_NAN : HALF_INFINITY);
    const int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    /* The leading one, and a carry from rounding, spill into the exponent's field. */
    return sign | ((exponent + 14) * HALF_ONE + (int)rint(ldexp(fabs(value), 10 - exponent)));
}

union number {
    uint16_t f16;
    float f32;
    double f64;
    uint64_t integer;
};

double scalar_load_float(kiln_type type, const void *from) {
    union number number = {0};
    memcpy(&number, from, kiln_type_size(type));
    return type == KILN_TYPE_F16   ? half_to_double(number.f16)
           : type == KILN_TYPE_F32 ? number.f32
                                   : number.f64;
}

static void store_float(kiln_type type, double value, void *to) {
    union number number = {.f64 = value};
    if (type == KILN_TYPE_F16)
        number.f16 = double_to_half(value);
    else if (type == KILN_TYPE_F32)
        number.f32 = (float)value;
    memcpy(to, &number, kiln_type_size(type));
}

void scalar_store_count(kiln_type type, uint64_t count, void *to) {
    if (scalar_is_float(type))
        store_float(type, (double)count, to);
    else
        memcpy(to, &count, kiln_type_size(type));
}

void scalar_store_random(kiln_type type, uint64_t bits, void *to) {
    /* No more bits than the type holds, or rounding could reach 1. */
    const int precision = traits[type].precision;
    if (precision)
        store_float(type, ldexp((double)(bits >> (64 - precision)), -precision), to);
    else
        scalar_store_count(type, bits, to);
}

static const char *parse_float(kiln_type type, const char *text, void *to) {
    char *end = NULL;
    errno = 0;
    /* By way of a double, a float would be rounded twice. */
    const double value = type == KILN_TYPE_F32 ? strtof(text, &end) : strtod(text, &end);
    store_float(type, value, to);
    if (end == text || (isinf(scalar_load_float(type, to)) && (errno == ERANGE || !isinf(value))))
        return NULL;
    return end + (isfinite(value) && (*end == 'f' || *end == 'F'));
}

static const char *parse_integer(kiln_type type, const char *text, void *to) {
    const bool negative = *text == '-';
    text += negative || *text == '+';
    if (*text < '0' || *text > '9')
        return NULL;
    char *end = NULL;
    errno = 0;
    const uint64_t magnitude = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    const bool is_signed = scalar_is_signed(type);
    const uint64_t highest = UINT64_MAX >> (64 - 8 * kiln_type_size(type) + is_signed);
    if (errno || magnitude > (!negative ? highest : is_signed ? highest + 1 : 0))
        return NULL;
    scalar_store_count(type, negative ? -magnitude : magnitude, to);
    return end;
}

const char *scalar_parse(kiln_type type, const char *text, void *to) {
    return scalar_is_float(type) ? parse_float(type, text, to) : parse_integer(type, text, to);
}

static void format_float(kiln_type type, double value, char text[SCALAR_TEXT_BYTES]) {
    if (isnan(value) || (value == rint(value) && fabs(value) < 1e10)) {
        snprintf(text, SCALAR_TEXT_BYTES, "%.0f", isnan(value) ? NAN : value);
        return;
    }
    for (int digits = traits[type].least_digits; digits <= 17; digits++) {
        union number again;
        snprintf(text, SCALAR_TEXT_BYTES, "%.*g", digits, value);
        if (parse_float(type, text, &again) && scalar_load_float(type, &again) == value)
            return;
    }
}

const char *scalar_format(kiln_type type, const void *from, char text[SCALAR_TEXT_BYTES]) {
    uint64_t bits = 0;
    memcpy(&bits, from, kiln_type_size(type));
    const size_t unused_bits = 64 - 8 * kiln_type_size(type);
    if (scalar_is_float(type))
        format_float(type, scalar_load_float(type, from), text);
    else if (scalar_is_signed(type))
        snprintf(text, SCALAR_TEXT_BYTES, "%" PRId64,
                 (int64_t)(bits << unused_bits) >> unused_bits);
    else
        snprintf(text, SCALAR_TEXT_BYTES, "%" PRIu64, bits);
    return text;
}
