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

/* Called after each candidate is tried, with its time, or its status and kiln_last_error(). */
typedef void kiln_tune_fn(void *context, size_t index, kiln_status status, uint64_t ns);

/* Launches the quickest candidate. The first call for a `key`, which should name the problem's
 * size, waits while it times them all on copies of the buffers that they write, and drops those
 * that fail or, unless they ask for KILN_CHECKS_CONTAIN, go out of bounds. The winner is kept on
 * disk, for this device and these candidates; one that cannot take a later call's grid or arguments
 * is tuned again. `progress` and `out_winner` may be NULL. */
KILN_CALL kiln_tune_launch(kiln_client *client, const char *key, const kiln_candidate *candidates,
                           size_t count, kiln_tune_fn *progress, void *context, size_t *out_winner);

KILN_END_DECLS

#endif
