/* The inverse trigonometric functions. */
#include "real.inc"

#include "pair.inc"
#include "polynomials/asin.inc"
#include "polynomials/atan.inc"

/* quarters pi / 2 + angle. */
static real add_quarters(real quarters, real angle) {
    return mul_add(quarters, PI * REAL(0.5), mul_add(quarters, PI_LOW * REAL(0.5), angle));
}

/* asin a up to 1/2. From there on, where that grows too steep, half of acos a. */
static real reduced_asin(real a) {
    const bool is_steep = a > REAL(0.5);
    const real square = is_steep ? mul_add(a, REAL(-0.5), REAL(0.5)) : a * a;
    const real root = is_steep ? close_root(square) : a;
    return mul_add(square * asin_polynomial(square), root, root);
}

real BUILTIN(asin)(real x) {
    const real angle = reduced_asin(fabs(x));
    return copysign(fabs(x) > REAL(0.5) ? add_quarters(1, -2 * angle) : angle, x);
}

real BUILTIN(acos)(real x) {
    const real angle = copysign(reduced_asin(fabs(x)), x);
    return fabs(x) > REAL(0.5) ? add_quarters(x < 0 ? 2 : 0, 2 * angle) : add_quarters(1, -angle);
}

/* For t from 0 to 1. */
static real reduced_atan(real t) { return mul_add(t * t * atan_polynomial(t * t), t, t); }

real BUILTIN(atan)(real x) {
    const real a = fabs(x), angle = reduced_atan(a > 1 ? 1 / a : a);
    return copysign(a > 1 ? add_quarters(1, -angle) : angle, x);
}

real BUILTIN(atan2)(real y, real x) {
    const real a = fabs(x), b = fabs(y);
    const bool is_steep = b > a, is_left = signbit(x);
    /* Equal sides may be two zeros or two infinities, which have no quotient. */
    const real slope = (is_steep ? a : b) / (is_steep ? b : a);
    const real angle = a == b ? (a == 0 ? 0 : PI * REAL(0.25)) : reduced_atan(slope);
    const real quarters = is_steep ? 1 : is_left ? 2 : 0;
    return copysign(add_quarters(quarters, is_steep != is_left ? -angle : angle), y);
}

/* The pair makes multiples of 1/4 exact. That of a tiny angle might be flushed in part. */
static real in_half_turns(real angle) {
    const pair product = pair_product(make_pair(angle, 0), make_pair(INVERSE_PI, INVERSE_PI_LOW));
    return fabs(angle) < REAL(0x1p-60) ? product.hi : product.hi + product.lo;
}

real BUILTIN(asinpi)(real x) { return in_half_turns(asin(x)); }
real BUILTIN(acospi)(real x) { return in_half_turns(acos(x)); }
real BUILTIN(atanpi)(real x) { return in_half_turns(atan(x)); }
real BUILTIN(atan2pi)(real y, real x) { return in_half_turns(atan2(y, x)); }
