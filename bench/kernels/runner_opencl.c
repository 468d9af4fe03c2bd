/* The baseline of the same source, built by the device's own OpenCL driver. */
#include "bench/raw_opencl.h"
#include "runner.h"

static cl_command_queue queue_of(const struct runner *runner) {
    return ((const struct bench_opencl_device *)runner->state)->queue;
}

static void *upload(const struct runner *runner, const void *data, size_t bytes) {
    cl_mem buffer = bench_opencl_buffer(runner->state, CL_MEM_READ_WRITE, bytes);
    BENCH_OPENCL(
        clEnqueueWriteBuffer(queue_of(runner), buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL));
    return buffer;
}

static void download(const struct runner *runner, void *buffer, void *data, size_t bytes) {
    BENCH_OPENCL(
        clEnqueueReadBuffer(queue_of(runner), buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL));
}

static void discard(void *buffer) { BENCH_OPENCL(clReleaseMemObject(buffer)); }

static void build(struct job *job) {
    const struct workload *workload = job->workload;
    job->program = bench_build_opencl(job->runner->state, workload->source, workload->options);
    for (uint32_t i = 0; i < workload->step_count; i++) {
        job->kernels[i] = bench_opencl_kernel(job->program, workload->steps[i].kernel);
        const struct argument *arguments = workload->steps[i].arguments;
        for (cl_uint n = 0; arguments[n].kind != ARGUMENT_END; n++) {
            const int32_t *bits = &arguments[n].integer;
            if (arguments[n].kind == ARGUMENT_BUFFER)
                BENCH_OPENCL(
                    clSetKernelArg(job->kernels[i], n, sizeof(cl_mem), &job->buffers[*bits]));
            else
                BENCH_OPENCL(clSetKernelArg(job->kernels[i], n, sizeof *bits, bits));
        }
    }
}

static void unbuild(struct job *job) {
    for (uint32_t i = 0; i < job->workload->step_count; i++)
        BENCH_OPENCL(clReleaseKernel(job->kernels[i]));
    BENCH_OPENCL(clReleaseProgram(job->program));
}

static void launch(const struct job *job, uint32_t index) {
    const struct step *step = &job->workload->steps[index];
    BENCH_OPENCL(clEnqueueNDRangeKernel(queue_of(job->runner), job->kernels[index], 2, NULL,
                                        step->global, step->local, 0, NULL, NULL));
}

static void wait(const struct runner *runner) { BENCH_OPENCL(clFinish(queue_of(runner))); }

struct runner runner_opencl(const kiln_device_info *device) {
    static const struct runner_api api = {upload, download, discard, build, unbuild, launch, wait};
    struct bench_opencl_device *state = bench_allocate(1, sizeof *state);
    return (struct runner){bench_open_opencl(device, 0, state) ? &api : NULL, "OpenCL", state};
}
