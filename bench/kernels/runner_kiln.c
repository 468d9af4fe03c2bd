/* Running through Kiln. */
#include "runner.h"

static void *upload(const struct runner *runner, const void *data, size_t bytes) {
    kiln_buffer *buffer = NULL;
    BENCH_KILN(kiln_buffer_create(runner->state, data, bytes, &buffer));
    return buffer;
}

static void download(const struct runner *runner, void *buffer, void *data, size_t bytes) {
    BENCH_KILN(kiln_read(runner->state, buffer, 0, data, bytes));
}

static void discard(void *buffer) { kiln_buffer_release(buffer); }

static void build(struct job *job) {
    const struct workload *workload = job->workload;
    const kiln_program_desc desc = {.source = workload->source,
                                    .path = workload->name,
                                    .options = workload->options,
                                    .checks = job->runner->checks};
    kiln_program *program = NULL;
    BENCH_KILN(kiln_program_create_with(job->runner->state, &desc, &program));
    for (uint32_t i = 0; i < workload->step_count; i++) {
        kiln_kernel *kernel = NULL;
        BENCH_KILN(kiln_program_kernel(program, workload->steps[i].kernel, &kernel));
        job->kernels[i] = kernel;
    }
    kiln_program_release(program);
}

static void unbuild(struct job *job) {
    for (uint32_t i = 0; i < job->workload->step_count; i++)
        kiln_kernel_release(job->kernels[i]);
}

kiln_candidate runner_kiln_launch(const struct job *job, uint32_t index,
                                  kiln_arg arguments[MAX_ARGUMENTS]) {
    const struct step *step = &job->workload->steps[index];
    size_t count = 0;
    for (const struct argument *next = step->arguments; next->kind != ARGUMENT_END; next++)
        arguments[count++] = next->kind == ARGUMENT_BUFFER
                                 ? kiln_arg_buffer(job->buffers[next->integer])
                             : next->kind == ARGUMENT_INT ? kiln_arg_int(next->integer)
                                                          : kiln_arg_float(next->real);
    return (kiln_candidate){
        job->kernels[index],
        kiln_grid2(step->global[0], step->global[1], step->local[0], step->local[1]), arguments,
        count};
}

static void launch(const struct job *job, uint32_t index) {
    kiln_arg arguments[MAX_ARGUMENTS];
    const kiln_candidate call = runner_kiln_launch(job, index, arguments);
    BENCH_KILN(kiln_launch(job->runner->state, call.kernel, call.grid, call.args, call.arg_count));
}

static void wait(const struct runner *runner) { BENCH_KILN(kiln_sync(runner->state)); }

struct runner runner_kiln(kiln_client *client, kiln_checks checks) {
    static const struct runner_api api = {upload, download, discard, build, unbuild, launch, wait};
    return (struct runner){&api, kiln_client_device(client)->selector, client, checks};
}
