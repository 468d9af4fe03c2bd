/* Arguments for the float built-ins: all pairs of special values, then seeded random ones. */
#ifndef KILN_TESTS_MATH_SAMPLES_H
#define KILN_TESTS_MATH_SAMPLES_H

#include "functions.h"

struct format {
    const char *name; /* in OpenCL C */
    int bytes, digits;
    int max_exponent; /* 2 to this power overflows */
};
extern const struct format formats[2]; /* float, double */

/* All three numbers fit the format. */
struct sample {
    double x, y, z;
    int n;
};

/* The caller frees the result. */
struct sample *make_samples(const struct function *function, const struct format *format,
                            size_t random_count, size_t *out_count);

#endif
