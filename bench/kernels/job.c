/* What all runners do alike. */
#include "runner.h"

#include <stdlib.h>

struct job job_start(const struct runner *runner, const struct workload *workload) {
    struct job job = {.runner = runner, .workload = workload};
    for (uint32_t i = 0; i < workload->buffer_count; i++)
        job.buffers[i] =
            runner->api->upload(runner, workload->buffers[i].data, workload->buffers[i].bytes);
    runner->api->wait(runner);
    return job;
}

void job_finish(struct job *job) {
    for (uint32_t i = 0; i < job->workload->buffer_count; i++)
        job->runner->api->discard(job->buffers[i]);
}

double job_run(const struct job *job, unsigned repeats) {
    const double start = bench_seconds();
    for (unsigned i = 0; i < repeats; i++)
        for (uint32_t step = 0; step < job->workload->step_count; step++)
            job->runner->api->launch(job, step);
    job->runner->api->wait(job->runner);
    return (bench_seconds() - start) / repeats;
}

bool job_check(const struct job *job) {
    bool is_right = true;
    for (uint32_t i = 0; i < job->workload->buffer_count; i++) {
        const struct buffer *buffer = &job->workload->buffers[i];
        if (!buffer->expected)
            continue;
        void *found = bench_allocate(buffer->bytes, 1);
        job->runner->api->download(job->runner, job->buffers[i], found, buffer->bytes);
        is_right &= workload_check(job->workload, i, found, job->runner->name);
        free(found);
    }
    return is_right;
}
