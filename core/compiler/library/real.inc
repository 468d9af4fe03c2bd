/* What lets a function be written once for float and double. */
#include "builtin.inc"

#if BITS == 32
typedef float real;
typedef float2 real2;
typedef float4 real4;
typedef uint word;
#define as_real as_float
#define as_word as_uint
#define REAL(literal) literal##f
#define EITHER(for_float, for_double) for_float##f
#define FRACTION_BITS 23
#define BIAS 127
#else
typedef double real;
typedef double2 real2;
typedef double4 real4;
typedef ulong word;
#define as_real as_double
#define as_word as_ulong
#define REAL(literal) literal
#define EITHER(for_float, for_double) for_double
#define FRACTION_BITS 52
#define BIAS 1023
#endif

#define SIGN_BIT ((word)1 << (BITS - 1))
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define INF ((real)INFINITY)
#define NOT_A_NUMBER ((real)NAN)
#define LEAST_NORMAL EITHER(0x1p-126, 0x1p-1022)
#define WHOLE EITHER(0x1p23, 0x1p52)      /* every number from here on is an integer */
#define NEGLIGIBLE EITHER(0x1p-25, 0x1p-54) /* beside 1 */

/* Each _LOW is what the constant before it lacks. */
#define PI EITHER(0x1.921fb6p1, 0x1.921fb54442d18p1)
#define PI_LOW EITHER(-0x1.777a5cp-24, 0x1.1a62633145c07p-53)
#define INVERSE_PI EITHER(0x1.45f306p-2, 0x1.45f306dc9c883p-2)
#define INVERSE_PI_LOW EITHER(0x1.b9391p-27, -0x1.6b01ec5417056p-56)
#define LOG2_E EITHER(0x1.715476p0, 0x1.71547652b82fep0)
#define LOG2_10 EITHER(0x1.a934fp1, 0x1.a934f0979a371p1)
#define LN2 EITHER(0x1.62e43p-1, 0x1.62e42fefa39efp-1)
/* So short that its product with any exponent is exact. */
#define SHORT_LN2 EITHER(0x1.62e4p-1, 0x1.62e42fefa38p-1)
#define SHORT_LN2_LOW EITHER(0x1.7f7d1cp-20, 0x1.ef35793c7673p-45)

bool PASTE(__kiln_has_fma, SUFFIX)(void);
real OPERATION(fma)(real, real, real);

/* Not `mad`, which would let a driver regroup sums whose order matters. */
static real mul_add(real a, real b, real c) {
    return HAS(fma) ? OPERATION(fma)(a, b, c) : a * b + c;
}

/* Adding this rounds a small number to an integer, and leaves that in the sum's low bits. */
#define ROUNDER EITHER(0x1.8p23, 0x1.8p52)
static int rounded_integer(real sum) { return (int)(as_word(sum) - as_word(ROUNDER)); }

/* For a normal result. */
static real power_of_two(int n) { return as_real((word)(n + BIAS) << FRACTION_BITS); }

/* x 2^n with one rounding, for x near 1 and n within twice the exponent's range. */
static real scale(real x, int n) {
    const int first = n >> 1;
    return x * power_of_two(first) * power_of_two(n - first);
}

static real flip_sign(real x, real by) { return as_real(as_word(x) ^ (as_word(by) & SIGN_BIT)); }

/* Unlike `clamp`, keeps a NaN. */
static real confine(real x, real low, real high) { return x < low ? low : x > high ? high : x; }
