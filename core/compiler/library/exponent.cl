/* Functions that take numbers apart and put them together, all exactly. */
#include "real.inc"

real BUILTIN(frexp)(real x, int *exponent) {
    const bool is_denormal = fabs(x) < LEAST_NORMAL;
    const real normal = is_denormal ? x * WHOLE : x;
    const int field = (int)(as_word(fabs(normal)) >> FRACTION_BITS);
    const bool has_exponent = normal != 0 && fabs(x) < INF;
    *exponent = has_exponent ? field - (is_denormal ? BIAS - 1 + FRACTION_BITS : BIAS - 1) : 0;
    const word rest = as_word(normal) & (SIGN_BIT | FRACTION_MASK);
    return has_exponent ? as_real(rest | as_word(REAL(0.5))) : normal;
}

real BUILTIN(ldexp)(real x, int n) {
    int exponent;
    const real fraction = frexp(x, &exponent);
    const int limit = 2 * BIAS - 8;
    return scale(fraction, clamp(exponent + clamp(n, -4 * BIAS, 4 * BIAS), -limit, limit));
}

int BUILTIN(ilogb)(real x) {
    int exponent;
    const real fraction = frexp(x, &exponent);
    return fraction == 0 ? FP_ILOGB0 : isnan(x) ? FP_ILOGBNAN : isinf(x) ? INT_MAX : exponent - 1;
}

real BUILTIN(logb)(real x) {
    int exponent;
    const real fraction = frexp(x, &exponent);
    return fraction == 0 ? -INF : fabs(x) < INF ? exponent - 1 : fabs(x);
}

real BUILTIN(round)(real x) {
    const real whole = trunc(x);
    return fabs(x - whole) >= REAL(0.5) ? whole + copysign(REAL(1.), x) : whole;
}

real BUILTIN(modf)(real x, real *whole) {
    *whole = trunc(x);
    return copysign(isinf(x) ? 0 : x - trunc(x), x);
}

real BUILTIN(fract)(real x, real *whole) {
    const real below_one = as_real(as_word(REAL(1.)) - 1), rest = x - floor(x);
    *whole = floor(x);
    return x == 0 || isinf(x) ? copysign(REAL(0.), x) : rest > below_one ? below_one : rest;
}
