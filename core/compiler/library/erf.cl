/* The error function and its complement. */
#include "real.inc"

#include "exp.inc"
#include "pair.inc"
#include "polynomials/erf.inc"
#include "polynomials/erf_tail.inc"
#include "polynomials/erfc.inc"

real BUILTIN(erf)(real x) {
    const real a = fabs(x), flat = EITHER(4., 6.);
    if (a < 1)
        return x * erf_polynomial(x * x);
    return copysign(1 - exp2(erf_tail_polynomial((a > flat ? flat : a) - 1)), x);
}

real BUILTIN(erfc)(real x) {
    if (fabs(x) < REAL(0.5))
        return mul_add(-x, erf_polynomial(x * x), 1);
    const real a = confine(fabs(x), 0, EITHER(10.25, 27.5));
    const real inverse = close_quotient(1, a + 3);
    const pair square = exact_product(a, a);
    const real factor = erfc_polynomial((a - 3) * inverse) * inverse;
    const real result = factor * exp_of_sum(-square.hi, -square.lo);
    return x < 0 ? 2 - result : result;
}
