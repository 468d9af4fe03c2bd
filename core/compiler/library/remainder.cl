/* Remainders, by long division of the significands. */
#include "real.inc"

static int exponent_field(real a) { return max((int)(as_word(a) >> FRACTION_BITS), 1); }

static word significand(real a) {
    return as_word(a) - ((word)(exponent_field(a) - 1) << FRACTION_BITS);
}

static bool rounds_up(real rest, real divisor, uint quotient) {
    return 2 * rest > divisor || (2 * rest == divisor && quotient & 1);
}

/* What is left of |x| by a quotient that is rounded down or to the nearest, and its low bits. */
static real divide_magnitudes(real x, real y, bool to_nearest, uint *quotient) {
    const real a = fabs(x), b = fabs(y);
    *quotient = 0;
    if (!(a < INF && b > 0))
        return NOT_A_NUMBER;
    if (a < b) {
        *quotient = to_nearest && rounds_up(a, b, 0);
        return *quotient ? a - b : a;
    }
    const word divisor = significand(b);
    word rest = significand(a);
    int remaining = exponent_field(a) - exponent_field(b);
    do {
        const int shift = min(remaining, BITS - 1 - FRACTION_BITS);
        const word digits = (rest << shift) / divisor;
        rest = (rest << shift) - digits * divisor;
        *quotient = (*quotient << shift) + (uint)digits;
        remaining -= shift;
    } while (remaining > 0);
    const bool is_over = to_nearest && rounds_up(rest, divisor, *quotient);
    *quotient += is_over;
    return scale(is_over ? (real)rest - divisor : rest, exponent_field(b) - BIAS - FRACTION_BITS);
}

real BUILTIN(fmod)(real x, real y) {
    uint quotient;
    return copysign(divide_magnitudes(x, y, false, &quotient), x);
}

real BUILTIN(remquo)(real x, real y, int *low_bits) {
    uint quotient;
    const real rest = divide_magnitudes(x, y, true, &quotient);
    const int bits = quotient & 127;
    *low_bits = signbit(x) != signbit(y) ? -bits : bits;
    return flip_sign(rest, x);
}

real BUILTIN(remainder)(real x, real y) {
    int low_bits;
    return remquo(x, y, &low_bits);
}
