/* Remainders, by long division of the significands. */
#include "real.inc"

static int exponent_field(real a) { return max((int)(as_word(a) >> FRACTION_BITS), 1); }

static word significand(real a) {
    return as_word(a) - ((word)(exponent_field(a) - 1) << FRACTION_BITS);
}

/* |x| modulo |y|, and the low bits of their quotient. */
static real divide_magnitudes(real x, real y, uint *quotient) {
    const real a = fabs(x), b = fabs(y);
    *quotient = 0;
    if (!(a < INF && b > 0))
        return NOT_A_NUMBER;
    if (a < b)
        return a;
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
    return scale(rest, exponent_field(b) - BIAS - FRACTION_BITS);
}

real BUILTIN(fmod)(real x, real y) {
    uint quotient;
    return copysign(divide_magnitudes(x, y, &quotient), x);
}

real BUILTIN(remquo)(real x, real y, int *low_bits) {
    uint quotient;
    const real rest = divide_magnitudes(x, y, &quotient), b = fabs(y);
    const bool rounds_up = b < INF && (2 * rest > b || (2 * rest == b && quotient & 1));
    const int bits = (quotient + rounds_up) & 127;
    *low_bits = signbit(x) != signbit(y) ? -bits : bits;
    return flip_sign(rounds_up ? rest - b : rest, x);
}

real BUILTIN(remainder)(real x, real y) {
    int low_bits;
    return remquo(x, y, &low_bits);
}
