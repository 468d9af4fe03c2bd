/* The work on OpenCL. The buffers are set once, and no command makes an event. */
#include "bench/raw_opencl.h"
#include "side.h"

#include <stdio.h>
#include <stdlib.h>

struct side {
    struct bench_opencl_device device;
    cl_command_queue queue;
    cl_kernel kernels[STEP_KERNELS];
    cl_mem state, scratch, large, large_copy, pinned_buffer;
    void *pinned;
    size_t bytes;
};

static struct side *open_side(const kiln_device_info *device) {
    struct side *side = bench_allocate(1, sizeof *side);
    if (!bench_open_opencl(device, 0, &side->device))
        bench_fail("OpenCL has no device %s", device->name);
    side->queue = side->device.queue;
    side->state = bench_opencl_buffer(&side->device, CL_MEM_READ_WRITE, STATE_BYTES);
    side->scratch = bench_opencl_buffer(&side->device, CL_MEM_READ_WRITE, STATE_BYTES);
    cl_program program = bench_build_opencl(&side->device, step_source, NULL);
    for (int i = 0; i < STEP_KERNELS; i++) {
        char name[16];
        snprintf(name, sizeof name, "step%d", i);
        side->kernels[i] = bench_opencl_kernel(program, name);
        BENCH_OPENCL(clSetKernelArg(side->kernels[i], 0, sizeof(cl_mem), &side->state));
        BENCH_OPENCL(clSetKernelArg(side->kernels[i], 1, sizeof(cl_mem), &side->scratch));
    }
    BENCH_OPENCL(clReleaseProgram(program));
    return side;
}

static void close_side(struct side *side) {
    if (side->pinned)
        BENCH_OPENCL(
            clEnqueueUnmapMemObject(side->queue, side->pinned_buffer, side->pinned, 0, NULL, NULL));
    cl_mem buffers[] = {side->state, side->scratch, side->large, side->large_copy,
                        side->pinned_buffer};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers && buffers[i]; i++)
        BENCH_OPENCL(clReleaseMemObject(buffers[i]));
    for (int i = 0; i < STEP_KERNELS; i++)
        BENCH_OPENCL(clReleaseKernel(side->kernels[i]));
    bench_close_opencl(&side->device);
    free(side);
}

/* A blocking write may return before the data is on the device. */
static void write_buffer(const struct side *side, cl_mem buffer, const void *data, size_t bytes) {
    BENCH_OPENCL(
        clEnqueueWriteBuffer(side->queue, buffer, CL_FALSE, 0, bytes, data, 0, NULL, NULL));
    BENCH_OPENCL(clFinish(side->queue));
}

static void read_buffer(const struct side *side, cl_mem buffer, void *data, size_t bytes) {
    BENCH_OPENCL(clEnqueueReadBuffer(side->queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL));
}

static void write_state(struct side *side, const uint32_t *words) {
    write_buffer(side, side->state, words, STATE_BYTES);
}

static void read_state(struct side *side, uint32_t *out_words) {
    read_buffer(side, side->state, out_words, STATE_BYTES);
}

static void start(const struct side *side, struct step step) {
    const size_t local = STEP_GROUP_SIZE;
    const size_t global = step.groups * local;
    cl_kernel kernel = side->kernels[step.kernel];
    BENCH_OPENCL(clSetKernelArg(kernel, 2, sizeof step.scalar, &step.scalar));
    BENCH_OPENCL(
        clEnqueueNDRangeKernel(side->queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
}

static void launch(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        start(side, steps[i]);
    BENCH_OPENCL(clFinish(side->queue));
}

/* It waits with a small read, since Kiln too must read whether a kernel faulted. */
static void launch_and_sync(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t word = 0;
        start(side, steps[i]);
        read_buffer(side, side->state, &word, sizeof word);
    }
}

static void *prepare_transfers(struct side *side, size_t bytes) {
    side->bytes = bytes;
    side->large = bench_opencl_buffer(&side->device, CL_MEM_READ_WRITE, bytes);
    side->large_copy = bench_opencl_buffer(&side->device, CL_MEM_READ_WRITE, bytes);
    side->pinned_buffer = bench_opencl_buffer(&side->device, CL_MEM_ALLOC_HOST_PTR, bytes);
    cl_int result = CL_SUCCESS;
    side->pinned = bench_opencl.clEnqueueMapBuffer(side->queue, side->pinned_buffer, CL_TRUE,
                                                   CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL,
                                                   NULL, &result);
    bench_check_opencl(result, "clEnqueueMapBuffer");
    return side->pinned;
}

static void upload(struct side *side, const void *data) {
    write_buffer(side, side->large, data, side->bytes);
}

static void download(struct side *side, void *data) {
    read_buffer(side, side->large, data, side->bytes);
}

static void copy_on_device(struct side *side, size_t times) {
    for (size_t i = 0; i < times; i++)
        BENCH_OPENCL(clEnqueueCopyBuffer(side->queue, side->large, side->large_copy, 0, 0,
                                         side->bytes, 0, NULL, NULL));
    BENCH_OPENCL(clFinish(side->queue));
}

const struct side_api opencl_side = {
    .backend = "opencl",
    .open = open_side,
    .close = close_side,
    .write_state = write_state,
    .read_state = read_state,
    .launch = launch,
    .launch_and_sync = launch_and_sync,
    .prepare_transfers = prepare_transfers,
    .upload = upload,
    .download = download,
    .copy_on_device = copy_on_device,
};
