/* A few kernels and buffer helpers for the suites that test the runtime. Each fails the test on
 * error. */
#ifndef KILN_TESTS_SUPPORT_WORK_H
#define KILN_TESTS_SUPPORT_WORK_H

#include "support/test.h"

#define MIB ((size_t)1 << 20)

/* All take uint buffers, and run in groups of 64, so that a slow driver compiles each once:
 *   step(x, k)             x[i] = test_step(x[i], k)
 *   mix(to, from, k)       to[i] = test_step(from[i], k) + to[i]
 *   spin(x, rounds)        takes its time, then x[i] += 1
 *   six(a, b, c, d, e, f)  a[i] += b[i] + c[i] + d[i] + e[i] + f[i] */
struct work {
    kiln_kernel *step, *mix, *spin, *six;
};
struct work test_work(kiln_client *client);
void test_work_release(struct work work);

static inline uint32_t test_step(uint32_t x, uint32_t k) { return x * 3 + k; }
static inline kiln_grid test_grid(size_t items) { return kiln_grid1(items, 64); }

kiln_client *test_stream(kiln_client *client);
kiln_buffer *test_words(kiln_client *client, size_t count, uint32_t value);
uint32_t test_word(kiln_client *client, kiln_buffer *buffer, size_t index);
/* Every word of the buffer has this value. */
void test_expect_words(kiln_client *client, kiln_buffer *buffer, uint32_t value);
kiln_memory_stats test_stats(kiln_client *client);

/* Runs `count` threads, at most 64, each with its index, and joins them. */
void test_threads(size_t count, void (*run)(size_t index, void *context), void *context);

/* The number in an environment variable, or `otherwise`: for longer runs of the seeded tests. */
size_t test_setting(const char *name, size_t otherwise);

size_t test_resident_bytes(void);

/* Sanitizers keep freed memory, and slow everything down. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { TEST_SANITIZED = true };
#else
enum { TEST_SANITIZED = false };
#endif

#endif
