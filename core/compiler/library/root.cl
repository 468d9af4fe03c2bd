/* Functions of square roots: the reciprocal one, and lengths. */
#include "real.inc"

#include "pair.inc"

real BUILTIN(rsqrt)(real x) {
    const real estimate = 1 / sqrt(x);
#if BITS == 32
    if (estimate > 0 && estimate < INF)
        return mul_add(-0.5f * estimate, product_excess(x * estimate, estimate, 1), estimate);
#endif
    return estimate;
}

/* The exponent of a power of two that keeps the squares of numbers up to `largest` in range. */
static int safe_exponent(real largest) {
    const int far = 3 * BIAS / 4;
    return largest > EITHER(0x1p50, 0x1p500) ? -far : largest < EITHER(0x1p-40, 0x1p-400) ? far : 0;
}

real BUILTIN(hypot)(real x, real y) {
    const real largest = fmax(fabs(x), fabs(y));
    const int exponent = safe_exponent(largest);
    const real a = x * power_of_two(exponent), b = y * power_of_two(exponent);
    return largest == INF ? INF : close_root(mul_add(a, a, b * b)) * power_of_two(-exponent);
}

static real largest_lane(real4 v) {
    return fmax(fmax(fabs(v.x), fabs(v.y)), fmax(fabs(v.z), fabs(v.w)));
}

static real sum_of_squares(real4 v) {
    return mul_add(v.w, v.w, mul_add(v.z, v.z, mul_add(v.y, v.y, v.x * v.x)));
}

real BUILTIN(length)(real4 v) {
    const int exponent = safe_exponent(largest_lane(v));
    return sqrt(sum_of_squares(v * power_of_two(exponent))) * power_of_two(-exponent);
}

/* Beside an infinite lane the finite ones count as zero. */
static real direction(real lane) { return isinf(lane) ? copysign(REAL(1.), lane) : 0 * lane; }

real4 BUILTIN(normalize)(real4 v) {
    const real largest = largest_lane(v);
    const int exponent = largest == INF ? 0 : safe_exponent(largest);
    if (largest == INF)
        v = (real4)(direction(v.x), direction(v.y), direction(v.z), direction(v.w));
    /* Scaling down comes last, where it cannot cost a small lane its bits. */
    const real4 raised = v * power_of_two(max(exponent, 0));
    const real lowering = power_of_two(min(exponent, 0));
    const real squares = sum_of_squares(raised * lowering);
    return raised * (squares == 0 ? 1 : rsqrt(squares)) * lowering;
}

#if BITS == 32
real BUILTIN(fast_length)(real4 v) { return native_sqrt(sum_of_squares(v)); }

real4 BUILTIN(fast_normalize)(real4 v) {
    const real squares = sum_of_squares(v);
    return v * (squares < LEAST_NORMAL ? 1 : native_rsqrt(squares));
}
#endif
