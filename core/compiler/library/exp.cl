/* Exponentials. */
#include "real.inc"

#include "exp.inc"

#if BITS == 32
bool __kiln_has_exp2_f32(void);

/* With t = x / ln 2 as rounded, e^x is 2^t * e^d, where d = x - t ln 2 is so small that e^d is
 * 1 + d. That adds half an ulp to the hardware's two. At either end of the range d is useless. */
static float exp_by_exp2(float x) {
    const float t = x * LOG2_E, power = exp2(t);
    const float d = mul_add(t, 0x1.05c61p-29f, mul_add(t, -LN2, x));
    return (t < 128) & (t > -160) ? mul_add(power, d, power) : power;
}
#endif

real BUILTIN(exp)(real x) {
#if BITS == 32
    if (HAS(exp2) && HAS(fma))
        return exp_by_exp2(x);
#endif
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
