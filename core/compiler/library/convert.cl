/* Conversions to floats under each rounding mode, and those to and from half. The type that the
 * file is parsed for is that of the source. */
#include "builtin.inc"

enum { TO_NEAREST, TO_ZERO, UPWARD, DOWNWARD }; /* as enum library_rounding */

/* Whether a directed mode raises an inexact magnitude. */
static bool rounds_away(int mode, bool is_negative) {
    return mode == (is_negative ? DOWNWARD : UPWARD);
}

#ifdef KIND_f
#include "real.inc"

uint BUILTIN(to_half)(real x, int mode) {
    const word size = as_word(x) & ~SIGN_BIT;
    const uint sign = (uint)(as_word(x) >> (BITS - 16)) & 0x8000;
    if (size >= as_word(INF))
        return sign | (size == as_word(INF) ? 0x7c00 : 0x7e00);
    /* Whatever is too large rounds as a number just below 2^16 does. */
    const word bits = min(size, as_word(REAL(65535.)));
    const int field = (int)(bits >> FRACTION_BITS), exponent = field - (BIAS - 14);
    const word significand = (bits & FRACTION_MASK) | (word)(field != 0) << FRACTION_BITS;
    const int dropped = FRACTION_BITS - 10 + clamp(-exponent, 0, 12);
    const word almost_step = ((word)1 << dropped) - 1;
    const word push = mode == TO_NEAREST         ? almost_step / 2 + (significand >> dropped & 1)
                      : rounds_away(mode, sign != 0) ? almost_step
                                                 : 0;
    return sign | (((uint)max(exponent, 0) << 10) + (uint)((significand + push) >> dropped));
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

#elif BITS == 32
float BUILTIN(from_half)(uint bits) {
    const uint size = bits & 0x7fff;
    const uint widened = (size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23);
    return as_float((bits & 0x8000) << 16 | (size < 0x400 ? as_uint(size * 0x1p-24f) : widened));
}

#else
#ifdef KIND_i
typedef long integer;
#else
typedef ulong integer;
#endif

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
