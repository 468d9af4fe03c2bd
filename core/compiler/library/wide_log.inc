/* The logarithm as a pair, for functions that multiply it by something large. */
#include "log.inc"
#include "polynomials/atanh.inc"

#define THIRD EITHER(0x1.555556p-2, 0x1.5555555555555p-2)
#define THIRD_LOW EITHER(-0x1.555556p-27, 0x1.5555555555555p-56)

/* For a positive finite x. log(1 + f) is 2 atanh s, with s = f / (2 + f). */
static pair wide_log(real x) {
    real k;
    const real f = split_log(x, &k);
    const pair s = pair_quotient(f, ordered_sum(2, f));
    const real square = s.hi * s.hi;
    const real slight = mul_add(k, SHORT_LN2_LOW, 2 * mul_add(s.lo, square, s.lo));
    const pair head = ordered_sum(k * SHORT_LN2, 2 * s.hi);
#if BITS == 32
    const real series = mul_add(square, atanh_polynomial(square), 2 * THIRD);
    return ordered_sum(head.hi, mul_add(square * s.hi, series, head.lo + slight));
#else
    /* The wider range of exponents magnifies the cubic term's rounding too. */
    pair cube = exact_product(square, s.hi);
    cube.lo = mul_add(product_excess(s.hi, s.hi, square), s.hi, cube.lo);
    pair series = ordered_sum(2 * THIRD, square * atanh_polynomial(square));
    series.lo += 2 * THIRD_LOW;
    const pair tail = pair_product(cube, series), sum = ordered_sum(head.hi, tail.hi);
    return ordered_sum(sum.hi, sum.lo + (head.lo + (tail.lo + slight)));
#endif
}
