/* The tests play a program that uses a backend's own API beside Kiln. Each foreign_*.c does that
 * for one backend, and fails the test on error. */
#ifndef KILN_TESTS_NATIVE_NATIVE_H
#define KILN_TESTS_NATIVE_NATIVE_H

#include "support/work.h"

/* to[i] = factor * from[i] + addend + more.w, in groups of 8. */
#define AFFINE_PARAMETERS                                                                          \
    "uint factor, global uint *to, uint addend, uint4 more, global const uint *from"

struct foreign {
    const char *backend;
    uint32_t handle_kinds; /* a bit for each kiln_native_kind that the API has */
    /* That kernel in up to two forms, but for its name and parameters. */
    kiln_native_kernel affine[2];
    /* `reverse(global uint *words, local uint *first, local uint *second)`, for one group of 8:
     * words[i] = 2 * words[7 - i], by way of both. NULL without dynamic local memory. */
    const char *reverse;
};
extern const struct foreign foreign;

kiln_native_memory foreign_allocate(size_t bytes);
void foreign_free(kiln_native_memory memory);
/* Queues a copy of all of `from` on the client's native stream, after what is there. */
void foreign_copy(kiln_client *client, kiln_native_memory to, kiln_native_memory from);
/* Adds what only this backend needs tested. */
void foreign_add_tests(TCase *tests);

extern struct work work;
uint64_t handle_of(kiln_client *client, kiln_native_kind kind);
/* Gives the kernel `affine` of a program with this source, and this form of it. */
kiln_kernel *affine_kernel(const char *source, kiln_native_kernel native, const char *parameters);
/* Runs that kernel, checks its result, and releases it. */
void expect_affine(kiln_kernel *kernel);

void add_memory_tests(TCase *tests);
void add_kernel_tests(TCase *tests);

#endif
