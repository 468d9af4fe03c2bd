/* Powers, as e^(y log x) with the product kept in twice the precision. */
#include "real.inc"

#include "exp.inc"
#include "pair.inc"
#include "wide_log.inc"

/* a^y, for an `a` that is not negative and a y that is neither 0 nor huge. */
static real magnitude_power(real a, pair y) {
    const pair product = pair_product(wide_log(a), y);
    const real result = exp_of_sum(product.hi, product.lo);
    if (a > 0 && a < INF)
        return result;
    return isnan(a) || isnan(y.hi) ? NOT_A_NUMBER : (a == 0) == (y.hi < 0) ? INF : 0;
}

/* Past this, the power of every number but 1 is 0 or infinite. */
static real real_power(real a, real y) {
    const real limit = EITHER(0x1p32, 0x1p64);
    return magnitude_power(a, make_pair(confine(y, -limit, limit), 0));
}

real BUILTIN(pow)(real x, real y) {
    real result = real_power(fabs(x), y);
    if (signbit(x)) {
        if (trunc(y) != y)
            result = x == 0 || x == -INF ? result : NOT_A_NUMBER;
        else if (2 * trunc(y * REAL(0.5)) != y)
            result = -result;
    }
    return y == 0 || x == 1 ? 1 : result;
}

real BUILTIN(powr)(real x, real y) {
    const bool is_undefined = y == 0 ? !(x > 0 && x < INF) : x < 0 || (x == 1 && isinf(y));
    return is_undefined ? NOT_A_NUMBER : real_power(fabs(x), y);
}

/* A float may not hold all its bits. */
static pair integer_pair(int n) { return ordered_sum(n & ~0xff, n & 0xff); }

real BUILTIN(pown)(real x, int n) {
    const real result = magnitude_power(fabs(x), integer_pair(n));
    return n == 0 ? 1 : n & 1 ? copysign(result, x) : result;
}

real BUILTIN(rootn)(real x, int n) {
    const real result = magnitude_power(fabs(x), pair_quotient(1, integer_pair(n)));
    return n & 1 ? copysign(result, x) : n == 0 || x < 0 ? NOT_A_NUMBER : result;
}

real BUILTIN(cbrt)(real x) {
    return copysign(magnitude_power(fabs(x), make_pair(THIRD, THIRD_LOW)), x);
}

/* These two stand here so that the powers of ten come out exact. */
real BUILTIN(exp10)(real x) {
    const pair ln10 = make_pair(EITHER(0x1.26bb1cp1, 0x1.26bb1bbb55516p1),
                                EITHER(-0x1.12aabap-25, -0x1.f48ad494ea3e9p-53));
    const pair product = pair_product(make_pair(x, 0), ln10);
    return exp_of_sum(product.hi, product.lo);
}

real BUILTIN(log10)(real x) {
    const pair log10_e = make_pair(EITHER(0x1.bcb7b2p-2, 0x1.bcb7b1526e50ep-2),
                                   EITHER(-0x1.5b235ep-27, 0x1.95355baaafad3p-57));
    const pair product = pair_product(wide_log(x), log10_e);
    return finish_log(x, product.hi + product.lo);
}
