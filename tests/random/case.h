/* Random, well-defined OpenCL C. A case is the body of a kernel with its own types and helpers, and
 * depends on its seed alone. Drivers are slow to start a compile, so one kernel runs several cases
 * in turn:
 *
 *   kernel void run(global const uint *in, constant uint *table, global uint *first,
 *                   global uint *second, local uint *words, int n)
 *
 * `in` and `table` have INPUT_WORDS, and n is that number. `words` has LOCAL_WORDS for each item of
 * a group. Each case has CASE_WORDS of `first` and of `second`: ITEM_WORDS for every item, and as
 * many again for atomic counters. All buffers may start with any contents. */
#ifndef KILN_TESTS_RANDOM_CASE_H
#define KILN_TESTS_RANDOM_CASE_H

#include <stdint.h>

enum {
    GROUP_WIDTH = 12,
    GROUP_HEIGHT = 4,
    GROUP_ITEMS = GROUP_WIDTH * GROUP_HEIGHT,
    GROUPS = 2, /* side by side on the first axis */
    ITEMS = GROUPS * GROUP_ITEMS,
    INPUT_WORDS = 1024,
    LOCAL_WORDS = 4,
    ITEM_WORDS = 32,
    CASE_WORDS = (ITEMS + 1) * ITEM_WORDS,
    MAX_CASES = 20, /* in one kernel, for the sake of local memory */
};

/* The cases with the seeds from `first_seed` on. The caller frees the text. */
char *write_cases(uint64_t first_seed, int count);

#endif
