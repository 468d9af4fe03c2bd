/* The float built-ins: how a kernel calls each, what MPFR says it is, and how far off it may be. */
#ifndef KILN_TESTS_MATH_FUNCTIONS_H
#define KILN_TESTS_MATH_FUNCTIONS_H

#include <stdint.h>

#include <mpfr.h>

enum {
    KEEPS_EXACT = 1U << 0,    /* small whole arguments give the exact result, if that fits */
    ANY_ZERO = 1U << 1,       /* a zero may have either sign */
    ROUNDED_IN_F64 = 1U << 2, /* the limit is for f32; f64 is correctly rounded */
    ABSOLUTE = 1U << 3,       /* the error of a result below 1 counts in the ulps of 1 */
    APPROXIMATE = 1U << 4,    /* f32 only, with arguments from 1/8 to 3/2 */
    FINITE_ONLY = 1U << 5,    /* says nothing of infinities and NaN */
};

/* One of the four references is set. */
struct function {
    const char *name;
    double limit; /* in ulps; 0 for correctly rounded */
    unsigned flags;
    const char *call; /* of x, y, z and n, with `real r` and `int i` to spare; NULL for the usual */
    int (*of_x)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*of_xy)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    int (*of_xyz)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    int (*of_xn)(mpfr_ptr, mpfr_srcptr, long, mpfr_rnd_t);
};

extern const struct function functions[];
extern const int function_count;

/* The first function is x * y, which shows whether denormals are flushed. */
enum { MULTIPLY = 0 };

#endif
