/* What the Check suites share. A suite's `main` returns test_run or test_run_on_backend. */
#ifndef KILN_TESTS_SUPPORT_TEST_H
#define KILN_TESTS_SUPPORT_TEST_H

#include <check.h>
#include <kiln/kiln.h>
#include <string.h>

enum { TEST_SKIPPED = 77 };

#define ASSERT_OK(call)                                                                            \
    do {                                                                                           \
        const kiln_status assert_status = (call);                                                  \
        if (assert_status != KILN_OK)                                                              \
            ck_abort_msg("%s: %s: %.1500s", #call, kiln_status_name(assert_status),                \
                         kiln_last_error());                                                       \
    } while (0)

/* The call gives `status`, and its message contains `text`. */
#define ASSERT_FAILS(call, status, text)                                                           \
    do {                                                                                           \
        const kiln_status assert_status = (call);                                                  \
        if (assert_status != (status) || !strstr(kiln_last_error(), text))                         \
            ck_abort_msg("%s: expected %s with \"%s\", got %s: %.1500s", #call, #status, text,     \
                         kiln_status_name(assert_status), kiln_last_error());                      \
    } while (0)

/* Adds a case with a timeout that suits a loaded machine. */
TCase *test_case(Suite *suite, const char *name);

/* Runs each test in a process of its own, and returns the exit status. */
int test_run(Suite *suite);

/* Opens the device of KILN_BACKEND as `test_client`, and runs all tests in this one process, since
 * a GPU driver is slow to open. Returns TEST_SKIPPED where that backend is absent. */
int test_run_on_backend(Suite *suite);
extern kiln_client *test_client;

/* Compiles `source` and gives its kernel `name`, or fails the test. */
kiln_kernel *test_kernel(kiln_client *client, const char *source, const char *name);

/* SplitMix64. */
static inline uint64_t test_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

#endif
