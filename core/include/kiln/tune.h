/* Autotuning: of several launches that do the same job, run the one that is quickest on this
 * device. */
#ifndef KILN_TUNE_H
#define KILN_TUNE_H

#include <kiln/launch.h>

KILN_BEGIN_DECLS

/* One way to do it: any kernel, from a program with any options, and any grid. A kernel is compiled
 * only when it runs, so candidates cost little once the winner is known. Never changes size. */
typedef struct kiln_candidate {
    kiln_kernel *kernel; /* NULL counts as one that fails */
    kiln_grid grid;
    const kiln_arg *args;
    size_t arg_count;
} kiln_candidate;

/* Called after each candidate is tried, with its time, or its status and kiln_last_error(). One
 * whose results differ has the status KILN_ERROR_KERNEL. */
typedef void kiln_tune_fn(void *context, size_t index, kiln_status status, uint64_t ns);

/* Launches the quickest candidate. The first call for a `key`, which should name the problem's
 * size, waits while it times them all on copies of the buffers that they write. It drops those that
 * fail, those that go out of bounds unless they ask for KILN_CHECKS_CONTAIN, and those whose
 * results differ from the first one's that runs. So put a plain one first, and give real data.
 *
 * The winner is kept on disk, for this device and these candidates. In each process, and whenever
 * its grid or its buffers have new sizes, or an integer argument is a multiple of a new power of
 * two, the call waits to compare it with the first one again. If it then fails, all are tuned
 * again. `progress` and `out_winner` may be NULL. */
KILN_CALL kiln_tune_launch(kiln_client *client, const char *key, const kiln_candidate *candidates,
                           size_t count, kiln_tune_fn *progress, void *context, size_t *out_winner);

/* A buffer that the job writes. OTHER compares its bytes. Never changes size. */
typedef struct kiln_tuning_result {
    kiln_buffer *buffer;
    kiln_type type;
} kiln_tuning_result;

/* Does the job in the way `index`, with any number of launches on `client`. It is called many
 * times, so it writes only `results`, which stand for the tuning's in their order, and scratch
 * memory. KILN_ERROR_INTERRUPTED ends the tuning; any other failure drops the candidate. */
typedef kiln_status kiln_candidate_fn(void *context, size_t index, kiln_client *client,
                                      kiln_buffer *const *results);

/* Zero is the default for each field but `key` and `count`. May grow at its end. */
typedef struct kiln_tuning {
    const char *key;
    size_t count;
    const kiln_candidate *candidates;
    /* Stands for each candidate that has no kernel, or for all if `candidates` is NULL. */
    kiln_candidate_fn *run;
    /* Kiln cannot see what `run` does. A new number here has the winner compared again. */
    uint64_t revision;
    /* What is compared, which `run` needs. By default all that either launch writes, by the types
     * of its parameters. Name the results where candidates leave scratch buffers in other states.
     */
    const kiln_tuning_result *results;
    size_t result_count;
    /* Integers must be equal. Floats agree if both are NaN, or |a - b| <= tolerance * max(|a|, |b|,
     * m), where m is about the median size of those in the buffer that are not equal. The default
     * is 1e-12 for double, 1e-5 for float, 2e-3 for half, 2e-2 for bfloat, and one step for the
     * 8-bit floats. A negative one asks for equal floats. INFINITY compares nothing, for results
     * that may come in any order. */
    double tolerance;
    kiln_tune_fn *progress;
    void *context; /* for both callbacks */
} kiln_tuning;
KILN_ASSERT_NO_TAIL_PADDING(kiln_tuning, context);

/* As kiln_tune_launch, with more choices. */
KILN_CALL kiln_tune_sized(kiln_client *client, const kiln_tuning *tuning, size_t size,
                          size_t *out_winner);
KILN_MUST_USE static inline kiln_status kiln_tune(kiln_client *client, const kiln_tuning *tuning,
                                                  size_t *out_winner) {
    return kiln_tune_sized(client, tuning, sizeof *tuning, out_winner);
}

KILN_END_DECLS

#endif
