/* Hyperbolic functions. Near 0, where exponentials cancel, a polynomial takes over. */
#include "real.inc"

#include "exp.inc"
#include "polynomials/sinh.inc"
#include "polynomials/tanh.inc"

/* e^a / 2, which is finite a little further than e^a. */
static real halved_exp(real a) {
    int n;
    const real rest = split_exp(a > EXP_HIGHEST ? EXP_HIGHEST : a, &n);
    return scale(1 + rest, n - 1);
}

real BUILTIN(sinh)(real x) {
    const real a = fabs(x);
    if (a < 1)
        return copysign(mul_add(a * a * sinh_polynomial(a * a), a, a), x);
    const real rising = halved_exp(a);
    return copysign(rising - REAL(0.25) / rising, x);
}

real BUILTIN(cosh)(real x) {
    const real rising = halved_exp(fabs(x));
    return rising + REAL(0.25) / rising;
}

real BUILTIN(tanh)(real x) {
    const real a = fabs(x);
    if (a < REAL(0.625))
        return copysign(mul_add(a * a * tanh_polynomial(a * a), a, a), x);
    return copysign(1 - 2 / (exp(2 * a) + 1), x);
}
