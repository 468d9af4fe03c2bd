/* One side of a comparison: the benchmark's work, done through Kiln or through a raw API as a
 * careful person would write it. Each function returns once its work has ended, and calls
 * bench_fail on any error. One that is NULL leaves its rows out. */
#ifndef KILN_BENCH_RUNTIME_SIDE_H
#define KILN_BENCH_RUNTIME_SIDE_H

#include "bench/measure.h"

enum {
    STEP_KERNELS = 7,
    STEP_GROUP_SIZE = 64,
    STEP_MAX_GROUPS = 8,
    STATE_WORDS = STEP_GROUP_SIZE * STEP_MAX_GROUPS,
    STATE_BYTES = 4 * STATE_WORDS,
};

/* A tiny launch. Each item i of kernel k does, on two buffers of STATE_WORDS uint32_t:
 *     scratch[i] = state[i] = state[i] * step_multiplier(k) + scalar
 * So the final state shows whether every step ran once, and in order. */
struct step {
    uint32_t kernel, groups, scalar;
};

static inline uint32_t step_multiplier(uint32_t kernel) { return 2 * kernel + 3; }

/* Those kernels in OpenCL C, as step0 to step6 of (state, scratch, scalar). */
extern const char step_source[];

struct side; /* each implementation defines its own */

struct side_api {
    const char *backend;
    /* Opens the hardware that `device` is, and builds the step kernels. */
    struct side *(*open)(const kiln_device_info *device);
    void (*close)(struct side *side);

    /* The state has undefined contents at first. These are not timed. */
    void (*write_state)(struct side *side, const uint32_t *words);
    void (*read_state)(struct side *side, uint32_t *out_words);

    /* Starts all steps, each after the one before, and waits once. */
    void (*launch)(struct side *side, const struct step *steps, size_t count);
    /* Likewise, allocating the scratch buffer before each step and releasing it after. */
    void (*launch_with_temporaries)(struct side *side, const struct step *steps, size_t count);
    /* Waits after each step. */
    void (*launch_and_sync)(struct side *side, const struct step *steps, size_t count);
    /* Likewise, with no sleep, where the usual wait has one. */
    void (*launch_and_poll)(struct side *side, const struct step *steps, size_t count);
    /* Records the steps as a graph, once. A replay runs it `times` over, and waits once. */
    void (*record)(struct side *side, const struct step *steps, size_t count);
    void (*replay)(struct side *side, size_t times);

    /* Called once, before the three below. Makes a device buffer of `bytes`, and whatever else they
     * need, and returns that much pinned host memory. */
    void *(*prepare_transfers)(struct side *side, size_t bytes);
    /* Move the whole buffer. `data` is that pinned memory, or pageable. */
    void (*upload)(struct side *side, const void *data);
    void (*download)(struct side *side, void *data);
    /* Copies the buffer to a second one on the device, `times` over. */
    void (*copy_on_device)(struct side *side, size_t times);

    /* Allocates a buffer and releases it, `times` over. */
    void (*allocate_and_release)(struct side *side, size_t bytes, size_t times);
};

extern const struct side_api kiln_side, cuda_side, opencl_side, vulkan_side;

#endif
