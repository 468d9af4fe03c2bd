/* Random kernels whose few accesses are at offsets that the compiler tries to bound. */
#ifndef KILN_TESTS_BOUNDS_GENERATOR_H
#define KILN_TESTS_BOUNDS_GENERATOR_H

#include <stdint.h>

/* The kernels' last parameter. */
struct mixture {
    int8_t tiny;
    uint16_t narrow;
    int32_t word;
    int64_t wide;
};

/* Gives the source, from malloc, of
 *
 *   kernel void k(global int *out, global uchar *bytes, global const int *in, local int *scratch,
 *                 volatile global long *extra, int a, uint b, long c, ulong d, short e, mixture m)
 *
 * It only sets bits in `out` and `bytes`, and adds what it reads from `in` to extra[1], so the
 * order of items does not matter. Every index is written AT(index), which the caller defines. */
char *generate_source(uint64_t seed);

#endif
