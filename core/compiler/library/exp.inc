/* The heart of the exponentials: x = n ln 2 + r, with r within ln 2 / 2. */
#include "polynomials/exp.inc"

/* Just past where even e^x / 2 overflows, and where e^x becomes 0. */
#define EXP_HIGHEST EITHER(90., 711.)
#define EXP_LOWEST EITHER(-105., -747.)

static real reduced_expm1(real r) { return mul_add(r * r, exp_polynomial(r), r); }

/* Gives e^r - 1, and n. */
static real split_exp(real x, int *n) {
    const real sum = mul_add(x, LOG2_E, ROUNDER), steps = sum - ROUNDER;
    *n = rounded_integer(sum);
    return reduced_expm1(mul_add(steps, -SHORT_LN2_LOW, mul_add(steps, -SHORT_LN2, x)));
}

/* e^(hi + lo). All but its last rounding is so slight that a result which fits is exact. */
static real exp_of_sum(real hi, real lo) {
    const real x = confine(hi, EXP_LOWEST, EXP_HIGHEST);
    const real sum = mul_add(x, LOG2_E, ROUNDER), steps = sum - ROUNDER;
    const real r_hi = mul_add(steps, -SHORT_LN2, x);
    const real r_lo = mul_add(steps, -SHORT_LN2_LOW, x == hi ? lo : 0);
    const real r = r_hi + r_lo, head = 1 + r_hi;
    const real tail = mul_add(r * r, exp_polynomial(r), r_lo + (r_hi - (head - 1)));
    return scale(head + tail, rounded_integer(sum));
}
