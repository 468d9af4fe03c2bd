/* Exponentials. */
#include "real.inc"

#include "exp.inc"

real BUILTIN(exp)(real x) {
    int n;
    const real rest = split_exp(confine(x, EXP_LOWEST, EXP_HIGHEST), &n);
    return scale(1 + rest, n);
}

real BUILTIN(exp2)(real x) {
    const real confined = confine(x, EITHER(-152., -1077.), BIAS + 2), sum = confined + ROUNDER;
    return scale(1 + reduced_expm1((confined - (sum - ROUNDER)) * LN2), rounded_integer(sum));
}

real BUILTIN(expm1)(real x) {
    int n;
    const real rest = split_exp(confine(x, -40, EXP_HIGHEST - 1), &n);
    /* In halves, since 2^n itself may overflow. */
    const real half_power = power_of_two(n - 1);
    const real result = 2 * mul_add(half_power, rest, half_power - REAL(0.5));
    return fabs(x) < NEGLIGIBLE ? x : result;
}
