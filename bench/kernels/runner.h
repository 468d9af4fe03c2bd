/* The ways of running a workload: through Kiln, or through a baseline. */
#ifndef KILN_BENCH_KERNELS_RUNNER_H
#define KILN_BENCH_KERNELS_RUNNER_H

#include "workload.h"

struct runner;

/* One workload on one runner. The handles are the runner's own. */
struct job {
    const struct runner *runner;
    const struct workload *workload;
    void *buffers[MAX_BUFFERS];
    void *program, *kernels[MAX_STEPS];
};

struct runner_api {
    void *(*upload)(const struct runner *runner, const void *data, size_t bytes);
    void (*download)(const struct runner *runner, void *buffer, void *data, size_t bytes);
    void (*discard)(void *buffer);
    void (*build)(struct job *job);
    void (*unbuild)(struct job *job);
    void (*launch)(const struct job *job, uint32_t step);
    void (*wait)(const struct runner *runner);
};

struct runner {
    const struct runner_api *api; /* NULL for a baseline that is not there */
    const char *name;
    void *state;
    kiln_checks checks;
};

struct runner runner_kiln(kiln_client *client, kiln_checks checks);
/* What such a runner launches for one step of a built job. */
kiln_candidate runner_kiln_launch(const struct job *job, uint32_t index,
                                  kiln_arg arguments[MAX_ARGUMENTS]);

/* The baselines on the hardware that `device` is. They stay open until the process ends. */
struct runner runner_opencl(const kiln_device_info *device);
struct runner runner_nvrtc(const kiln_device_info *device);
struct runner runner_cublas(const kiln_device_info *device); /* for SGEMM alone */

/* ---- Jobs ---- */

/* Uploads the buffers. The caller builds and unbuilds. */
struct job job_start(const struct runner *runner, const struct workload *workload);
void job_finish(struct job *job);
/* Runs all steps so many times, waits, and returns the seconds that one time took. */
double job_run(const struct job *job, unsigned repeats);
bool job_check(const struct job *job);

#endif
