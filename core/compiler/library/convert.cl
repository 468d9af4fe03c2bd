/* Conversions to floats under each rounding mode. The type that the file is parsed for is that of
 * the source. */
#include "builtin.inc"

enum { TO_NEAREST, TO_ZERO, UPWARD, DOWNWARD }; /* as enum library_rounding */

/* Whether a directed mode raises an inexact magnitude. */
static bool rounds_away(int mode, bool is_negative) {
    return mode == (is_negative ? DOWNWARD : UPWARD);
}

#ifdef KIND_f
#include "real.inc"

uint BUILTIN(to_small)(real x, int mode, int exponent_bits, int fraction_bits, int overflow,
                       int saturates) {
    const word size = as_word(x) & ~SIGN_BIT;
    const uint sign = (uint)(as_word(x) >> (BITS - 1)) << (exponent_bits + fraction_bits);
    if (size >= as_word(INF))
        return sign | (size == as_word(INF) ? overflow - saturates : overflow | 1 << (fraction_bits - 1));
    const int field = (int)(size >> FRACTION_BITS);
    const int exponent = max(field, 1) - BIAS + (1 << (exponent_bits - 1)) - 2;
    const word significand = (size & FRACTION_MASK) | (word)(field != 0) << FRACTION_BITS;
    const int dropped = FRACTION_BITS - fraction_bits + clamp(-exponent, 0, fraction_bits + 2);
    const word almost_step = ((word)1 << dropped) - 1;
    const bool is_nearest = mode == TO_NEAREST, is_away = rounds_away(mode, sign != 0);
    const word push = is_nearest ? almost_step / 2 + (significand >> dropped & 1)
                      : is_away  ? almost_step
                                 : 0;
    const int rounded = (max(exponent, 0) << fraction_bits) + (int)((significand + push) >> dropped);
    return sign | min(rounded, overflow - (saturates || !(is_nearest || is_away)));
}

#if BITS == 64
float BUILTIN(to_f32)(double x, int mode) {
    const float nearest = (float)x;
    if (mode == TO_NEAREST)
        return nearest;
    const double size = fabs(x), nearest_size = fabs(nearest);
    /* A denormal is counted out in integers, since a target may flush it on the way. */
    if (size < FLT_MIN) {
        const double steps = size * 0x1p149;
        return as_float((uint)(rounds_away(mode, x < 0) ? ceil(steps) : steps) |
                        (uint)(as_ulong(x) >> 63) << 31);
    }
    return as_float(as_uint(nearest) +
                    (rounds_away(mode, x < 0) ? nearest_size < size : -(nearest_size > size)));
}
#endif

#else
#if BITS == 32
typedef uint word;
#else
typedef ulong word;
#endif
#ifdef KIND_u
typedef word integer;
#elif BITS == 32
typedef int integer;
#else
typedef long integer;
#endif

/* Where a float cannot hold x, the odd one of the two around it. Rounding that to fewer bits gives
 * what rounding x itself would. */
float BUILTIN(to_odd)(integer x) {
    const word size = abs(x), unit = (word)1 << max(BITS - 24 - (int)clz(size), 0);
    const float odd = (size | ((size & (unit - 1)) + unit - 1)) & (0 - unit);
    return x < 0 ? -odd : odd;
}

/* |x| cut to its first `digits` bits, and in `step` what the mode adds to that. */
static ulong cut(integer x, int digits, int mode, ulong *step) {
    const ulong size = abs(x), unit = 1UL << max(64 - digits - (int)clz(size), 0);
    const ulong kept = size & (0 - unit), lost = size - kept;
    const bool is_nearer_above = 2 * lost > unit || (2 * lost == unit && kept & unit);
    *step = (mode == TO_NEAREST ? is_nearer_above : lost && rounds_away(mode, x < 0)) ? unit : 0;
    return kept;
}

float BUILTIN(to_f32)(integer x, int mode) {
    ulong step;
    const float kept = cut(x, 24, mode, &step);
    return x < 0 ? -(kept + step) : kept + step;
}

double BUILTIN(to_f64)(integer x, int mode) {
    ulong step;
    const double kept = cut(x, 53, mode, &step);
    return x < 0 ? -(kept + step) : kept + step;
}
#endif
