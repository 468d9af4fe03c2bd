/* The work on the CUDA driver API. */
#include "bench/raw_cuda.h"
#include "side.h"

#include <stdio.h>
#include <stdlib.h>

static const char step_ptx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry step(.param .u64 state, .param .u64 scratch, .param .u32 scalar) {\n"
    ".reg .u32 i, group, value, n; .reg .u64 a, b;\n"
    "ld.param.u64 a, [state]; ld.param.u64 b, [scratch]; ld.param.u32 n, [scalar];\n"
    "mov.u32 i, %%tid.x; mov.u32 group, %%ctaid.x; mad.lo.u32 i, group, %d, i;\n"
    "mad.wide.u32 a, i, 4, a; mad.wide.u32 b, i, 4, b;\n"
    "ld.global.u32 value, [a]; mad.lo.u32 value, value, %u, n;\n"
    "st.global.u32 [a], value; st.global.u32 [b], value; ret;\n}\n";

struct side {
    CUstream stream;
    CUmodule modules[STEP_KERNELS];
    CUfunction functions[STEP_KERNELS];
    CUdeviceptr state, scratch, large, large_copy;
    CUgraphExec graph;
    void *pinned;
    size_t bytes;
};

static struct side *open_side(const kiln_device_info *device) {
    CUdevice handle = 0;
    if (!bench_open_cuda(device, &handle))
        bench_fail("the CUDA driver is too old for the baselines");
    struct side *side = bench_allocate(1, sizeof *side);
    BENCH_CUDA(cuStreamCreate(&side->stream, CU_STREAM_NON_BLOCKING));
    for (uint32_t i = 0; i < STEP_KERNELS; i++) {
        char text[sizeof step_ptx + 16];
        snprintf(text, sizeof text, step_ptx, STEP_GROUP_SIZE, step_multiplier(i));
        BENCH_CUDA(cuModuleLoadDataEx(&side->modules[i], text, 0, NULL, NULL));
        BENCH_CUDA(cuModuleGetFunction(&side->functions[i], side->modules[i], "step"));
    }
    BENCH_CUDA(cuMemAlloc_v2(&side->state, STATE_BYTES));
    BENCH_CUDA(cuMemAlloc_v2(&side->scratch, STATE_BYTES));

    /* The driver's pool keeps its memory across a sync, as Kiln's does. */
    enum { RELEASE_THRESHOLD = 4 };
    void *pool = NULL;
    uint64_t threshold = UINT64_MAX;
    BENCH_CUDA(cuDeviceGetDefaultMemPool(&pool, handle));
    BENCH_CUDA(cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, &threshold));
    return side;
}

static void close_side(struct side *side) {
    if (side->graph)
        BENCH_CUDA(cuGraphExecDestroy(side->graph));
    if (side->pinned) {
        BENCH_CUDA(cuMemFreeHost(side->pinned));
        BENCH_CUDA(cuMemFree_v2(side->large));
        BENCH_CUDA(cuMemFree_v2(side->large_copy));
    }
    BENCH_CUDA(cuMemFree_v2(side->state));
    BENCH_CUDA(cuMemFree_v2(side->scratch));
    for (int i = 0; i < STEP_KERNELS; i++)
        BENCH_CUDA(cuModuleUnload(side->modules[i]));
    BENCH_CUDA(cuStreamDestroy_v2(side->stream));
    free(side);
}

static void finish(const struct side *side) { BENCH_CUDA(cuStreamSynchronize(side->stream)); }

static void write_state(struct side *side, const uint32_t *words) {
    BENCH_CUDA(cuMemcpyHtoDAsync_v2(side->state, words, STATE_BYTES, side->stream));
    finish(side);
}

static void read_state(struct side *side, uint32_t *out_words) {
    BENCH_CUDA(cuMemcpyDtoHAsync_v2(out_words, side->state, STATE_BYTES, side->stream));
    finish(side);
}

static void start(struct side *side, struct step step, CUdeviceptr scratch) {
    void *parameters[] = {&side->state, &scratch, &step.scalar};
    BENCH_CUDA(cuLaunchKernel(side->functions[step.kernel], step.groups, 1, 1, STEP_GROUP_SIZE, 1,
                              1, 0, side->stream, parameters, NULL));
}

static void launch(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        start(side, steps[i], side->scratch);
    finish(side);
}

static void launch_with_temporaries(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        CUdeviceptr temporary = 0;
        BENCH_CUDA(cuMemAllocAsync(&temporary, STATE_BYTES, side->stream));
        start(side, steps[i], temporary);
        BENCH_CUDA(cuMemFreeAsync(temporary, side->stream));
    }
    finish(side);
}

static void launch_and_sync(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        launch(side, &steps[i], 1);
}

static void record(struct side *side, const struct step *steps, size_t count) {
    CUgraph graph = NULL;
    CUgraphNode last = NULL;
    BENCH_CUDA(cuGraphCreate(&graph, 0));
    for (size_t i = 0; i < count; i++) {
        struct step step = steps[i];
        void *parameters[] = {&side->state, &side->scratch, &step.scalar};
        const CUDA_KERNEL_NODE_PARAMS_v1 node = {
            side->functions[step.kernel], step.groups, 1, 1, STEP_GROUP_SIZE, 1, 1, 0, parameters};
        CUgraphNode previous = last;
        BENCH_CUDA(cuGraphAddKernelNode(&last, graph, i ? &previous : NULL, i ? 1 : 0, &node));
    }
    BENCH_CUDA(cuGraphInstantiateWithFlags(&side->graph, graph, 0));
    BENCH_CUDA(cuGraphDestroy(graph));
}

static void replay(struct side *side, size_t times) {
    for (size_t i = 0; i < times; i++)
        BENCH_CUDA(cuGraphLaunch(side->graph, side->stream));
    finish(side);
}

static void *prepare_transfers(struct side *side, size_t bytes) {
    side->bytes = bytes;
    BENCH_CUDA(cuMemAlloc_v2(&side->large, bytes));
    BENCH_CUDA(cuMemAlloc_v2(&side->large_copy, bytes));
    BENCH_CUDA(cuMemHostAlloc(&side->pinned, bytes, 0));
    return side->pinned;
}

static void upload(struct side *side, const void *data) {
    BENCH_CUDA(cuMemcpyHtoDAsync_v2(side->large, data, side->bytes, side->stream));
    finish(side);
}

static void download(struct side *side, void *data) {
    BENCH_CUDA(cuMemcpyDtoHAsync_v2(data, side->large, side->bytes, side->stream));
    finish(side);
}

static void copy_on_device(struct side *side, size_t times) {
    for (size_t i = 0; i < times; i++)
        BENCH_CUDA(cuMemcpyDtoDAsync_v2(side->large_copy, side->large, side->bytes, side->stream));
    finish(side);
}

static void allocate_and_release(struct side *side, size_t bytes, size_t times) {
    for (size_t i = 0; i < times; i++) {
        CUdeviceptr buffer = 0;
        BENCH_CUDA(cuMemAllocAsync(&buffer, bytes, side->stream));
        BENCH_CUDA(cuMemFreeAsync(buffer, side->stream));
    }
    finish(side);
}

const struct side_api cuda_side = {
    .backend = "cuda",
    .open = open_side,
    .close = close_side,
    .write_state = write_state,
    .read_state = read_state,
    .launch = launch,
    .launch_with_temporaries = launch_with_temporaries,
    .launch_and_sync = launch_and_sync,
    .record = record,
    .replay = replay,
    .prepare_transfers = prepare_transfers,
    .upload = upload,
    .download = download,
    .copy_on_device = copy_on_device,
    .allocate_and_release = allocate_and_release,
};
