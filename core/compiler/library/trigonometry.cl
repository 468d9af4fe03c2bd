/* Sine, cosine and tangent. The argument's magnitude is reduced to a count of quarter turns and a
 * rest within pi / 4. */
#include "real.inc"

#include "pair.inc"
#include "polynomials/cos.inc"
#include "polynomials/sin.inc"
#include "polynomials/tan.inc"

/* The bits of 2 / pi, after a word of zeros. */
static __constant word two_over_pi[] = {
#if BITS == 32
    0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
#else
    0,                  0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
#endif
};

/* The upper word of two that are shifted left together. */
static word shift_pair(word upper, word lower, int shift) {
    return upper << shift | lower >> 1 >> (BITS - 1 - shift);
}

/* Payne and Hanek's method: the significand times the three words of 2 / pi that begin where
 * earlier bits would add only whole turns. */
static real reduce_huge(real a, int *quarters) {
    const word significand = (as_word(a) & FRACTION_MASK) + FRACTION_MASK + 1;
    const uint first = (uint)(as_word(a) >> FRACTION_BITS) - (BIAS + FRACTION_BITS + 2 - BITS);
    const uint index = first / BITS, shift = first % BITS;
    const word second = two_over_pi[index + 1], third = two_over_pi[index + 2];
    const word middle = shift_pair(second, third, shift);
    const word carried = mul_hi(significand, shift_pair(third, two_over_pi[index + 3], shift));
    const word lower = significand * middle + carried;
    const word upper = significand * shift_pair(two_over_pi[index], second, shift) +
                       mul_hi(significand, middle) + (lower < carried);
    /* The top two bits count quarter turns. The next says that the following one is nearer. */
    const word negative = 0 - (upper >> (BITS - 3) & 1);
    *quarters = (int)((upper >> (BITS - 2)) - negative);
    const word fraction = shift_pair(upper, lower, 2) ^ negative;
    const int zeros = (int)clz(fraction);
    const word quarter_pi = (word)(0xc90fdaa22168c235 >> (64 - BITS));
    const real rest = mul_hi(shift_pair(fraction, lower << 2 ^ negative, zeros), quarter_pi);
    return a < INF ? flip_sign(rest * power_of_two(1 - BITS - zeros), as_real(negative))
                   : NOT_A_NUMBER;
}

/* Cody and Waite's method. With no fused operation the parts of pi / 2 must be short, so that their
 * products are exact, and it does not reach as far. */
static real reduce(real a, int *quarters) {
    if (a > (HAS(fma) ? EITHER(0x1p16, 0x1p30) : EITHER(800., 0x1p20)))
        return reduce_huge(a, quarters);
    const real sum = mul_add(a, 2 * INVERSE_PI, ROUNDER), n = ROUNDER - sum;
    *quarters = rounded_integer(sum);
    if (HAS(fma))
        return mul_add(n, EITHER(-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110),
                       mul_add(n, PI_LOW * REAL(0.5), mul_add(n, PI * REAL(0.5), a)));
    return a + n * EITHER(0x1.922p0, 0x1.921fb544p0) + n * EITHER(-0x1.2afp-18, 0x1.0b4611a6p-34) +
           n * EITHER(0x1.0b48p-34, 0x1.3198a2ep-69) +
           n * EITHER(-0x1.ee59dap-50, 0x1.b839a252049c1p-104);
}

/* For an angle of pi a. */
static real reduce_half_turns(real a, int *quarters) {
    const real small = a < 2 * WHOLE ? a : 0, n = rint(2 * small);
    const real rest = mul_add(n, REAL(-0.5), small);
    *quarters = (int)(word)n;
    return a < INF ? mul_add(rest, PI, rest * PI_LOW) : NOT_A_NUMBER;
}

static real reduced_sin(real rest, int quarters) {
    const real square = rest * rest;
    const real sine = mul_add(square * sin_polynomial(square), rest, rest);
    const real cosine = mul_add(square, cos_polynomial(square), 1);
    return flip_sign(quarters & 1 ? cosine : sine, as_real((word)quarters << (BITS - 2)));
}

static real reduced_tan(real rest, int quarters) {
    const real square = rest * rest;
    const real tangent = mul_add(square * tan_polynomial(square), rest, rest);
    return quarters & 1 ? close_quotient(-1, tangent) : tangent;
}

real BUILTIN(sin)(real x) {
    int quarters;
    const real rest = reduce(fabs(x), &quarters);
    return flip_sign(reduced_sin(rest, quarters), x);
}

real BUILTIN(cos)(real x) {
    int quarters;
    const real rest = reduce(fabs(x), &quarters);
    return reduced_sin(rest, (quarters & 3) + 1);
}

real BUILTIN(sincos)(real x, real *cosine) {
    int quarters;
    const real rest = reduce(fabs(x), &quarters);
    *cosine = reduced_sin(rest, (quarters & 3) + 1);
    return flip_sign(reduced_sin(rest, quarters), x);
}

real BUILTIN(tan)(real x) {
    int quarters;
    const real rest = reduce(fabs(x), &quarters);
    return flip_sign(reduced_tan(rest, quarters), x);
}

static real clear_sign_of_zero(real x) { return as_word(x) == SIGN_BIT ? 0 : x; }

real BUILTIN(sinpi)(real x) {
    int quarters;
    const real rest = reduce_half_turns(fabs(x), &quarters);
    return flip_sign(clear_sign_of_zero(reduced_sin(rest, quarters)), x);
}

real BUILTIN(cospi)(real x) {
    int quarters;
    const real rest = reduce_half_turns(fabs(x), &quarters);
    return clear_sign_of_zero(reduced_sin(rest, (quarters & 3) + 1));
}

real BUILTIN(tanpi)(real x) {
    int quarters;
    const real rest = reduce_half_turns(fabs(x), &quarters);
    const real exact = flip_sign(quarters & 1 ? INF : 0, as_real((word)quarters << (BITS - 2)));
    return flip_sign(rest == 0 ? exact : reduced_tan(rest, quarters), x);
}
