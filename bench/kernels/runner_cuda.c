/* The baselines on CUDA: the same source as CUDA C, built by NVRTC; and cuBLAS. */
#include "bench/raw_cuda.h"
#include "runner.h"

#include <kiln/kit/support.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Turns as much of OpenCL C as the suite uses into CUDA C. */
static const char prelude[] =
    "typedef unsigned uint;\n"
    "#define __kernel extern \"C\" __global__\n"
    "#define __global\n"
    "#define __local __shared__\n"
    "#define LOCAL_POINTER\n"
    "#define restrict __restrict__\n"
    "#define reqd_work_group_size(x, y, z) launch_bounds((x) * (y) * (z))\n"
    "#define ON_AXIS(vector, axis) ((axis) ? vector.y : vector.x)\n"
    "#define get_local_id(axis) ON_AXIS(threadIdx, axis)\n"
    "#define get_group_id(axis) ON_AXIS(blockIdx, axis)\n"
    "#define get_global_id(axis) (get_group_id(axis) * ON_AXIS(blockDim, axis) + "
    "get_local_id(axis))\n"
    "#define get_global_size(axis) (ON_AXIS(gridDim, axis) * ON_AXIS(blockDim, axis))\n"
    "#define barrier(fence) __syncthreads()\n"
    "#define atomic_add atomicAdd\n"
    "#define rsqrt rsqrtf\n"
    "float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; "
    "}\n"
    "float4 operator*(float a, float4 b) { return {a * b.x, a * b.y, a * b.z, a * b.w}; }\n";

/* X(symbol, parameters...). Each returns 0 for success. */
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcCreateProgram, void **, const char *, const char *, int, const char *const *,           \
      const char *const *)                                                                         \
    X(nvrtcCompileProgram, void *, int, const char *const *)                                       \
    X(nvrtcGetProgramLogSize, void *, size_t *)                                                    \
    X(nvrtcGetProgramLog, void *, char *)                                                          \
    X(nvrtcGetCUBINSize, void *, size_t *)                                                         \
    X(nvrtcGetCUBIN, void *, char *)                                                               \
    X(nvrtcDestroyProgram, void **)
#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasCreate_v2, void **)                                                                    \
    X(cublasSetStream_v2, void *, CUstream)                                                        \
    X(cublasSgemm_v2, void *, int, int, int, int, int, const float *, const void *, int,           \
      const void *, int, const float *, void *, int)

struct state {
    NVRTC_FUNCTIONS(CUDA_FUNCTION_POINTER)
    CUBLAS_FUNCTIONS(CUDA_FUNCTION_POINTER)
    CUstream stream;
    char architecture[32]; /* as an option */
    void *cublas;
};
#define SYMBOL(name, ...) {#name, offsetof(struct state, name), false},
#define CALL(call) bench_check_cuda(state->call, #call)

static struct state *open_library(const kiln_device_info *device, const char *stem,
                                  const kiln_kit_symbol *symbols, size_t count) {
    struct state *state = bench_allocate(1, sizeof *state);
    CUdevice handle = 0;
    const bool has_device = bench_open_cuda(device, &handle);
    for (int version = 13; has_device && version >= 11; version--) {
        char name[32];
        kiln_plugin_error error;
        snprintf(name, sizeof name, "%s.so.%d", stem, version);
        if (kiln_kit_load_driver(name, "", symbols, count, state, &error) != KILN_OK)
            continue;
        int major = 0, minor = 0;
        BENCH_CUDA(
            cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle));
        BENCH_CUDA(
            cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle));
        snprintf(state->architecture, sizeof state->architecture, "-arch=sm_%d%d", major, minor);
        BENCH_CUDA(cuStreamCreate(&state->stream, CU_STREAM_NON_BLOCKING));
        return state;
    }
    if (has_device)
        fprintf(stderr, "%s was not found, so that baseline is left out\n", stem);
    free(state);
    return NULL;
}

static CUstream stream_of(const struct runner *runner) {
    return ((const struct state *)runner->state)->stream;
}

static void wait(const struct runner *runner) {
    BENCH_CUDA(cuStreamSynchronize(stream_of(runner)));
}

static void *upload(const struct runner *runner, const void *data, size_t bytes) {
    CUdeviceptr buffer = 0;
    BENCH_CUDA(cuMemAlloc_v2(&buffer, bytes));
    BENCH_CUDA(cuMemcpyHtoDAsync_v2(buffer, data, bytes, stream_of(runner)));
    return (void *)(uintptr_t)buffer;
}

static void download(const struct runner *runner, void *buffer, void *data, size_t bytes) {
    BENCH_CUDA(cuMemcpyDtoHAsync_v2(data, (uintptr_t)buffer, bytes, stream_of(runner)));
    wait(runner);
}

static void discard(void *buffer) { BENCH_CUDA(cuMemFree_v2((uintptr_t)buffer)); }

/* ---- NVRTC ---- */

static char *compile(const struct state *state, const struct workload *workload) {
    char words[sizeof workload->options], *rest = NULL;
    const char *options[sizeof words] = {state->architecture, "-default-device",
                                         "-include=prelude"};
    int count = 3;
    memcpy(words, workload->options, sizeof words);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        options[count++] = word;
    void *program = NULL;
    CALL(nvrtcCreateProgram(&program, workload->source, workload->name, 1,
                            (const char *[]){prelude}, (const char *[]){"prelude"}));
    const bool has_failed = state->nvrtcCompileProgram(program, count, options) != 0;
    size_t bytes = 0;
    CALL(nvrtcGetProgramLogSize(program, &bytes));
    if (has_failed) {
        char *log = bench_allocate(bytes, 1);
        CALL(nvrtcGetProgramLog(program, log));
        bench_fail("%s", log);
    }
    CALL(nvrtcGetCUBINSize(program, &bytes));
    char *binary = bench_allocate(bytes, 1);
    CALL(nvrtcGetCUBIN(program, binary));
    CALL(nvrtcDestroyProgram(&program));
    return binary;
}

static void build(struct job *job) {
    char *binary = compile(job->runner->state, job->workload);
    CUmodule module = NULL;
    BENCH_CUDA(cuModuleLoadDataEx(&module, binary, 0, NULL, NULL));
    free(binary);
    job->program = module;
    for (uint32_t i = 0; i < job->workload->step_count; i++) {
        CUfunction function = NULL;
        BENCH_CUDA(cuModuleGetFunction(&function, module, job->workload->steps[i].kernel));
        job->kernels[i] = function;
    }
}

static void unbuild(struct job *job) { BENCH_CUDA(cuModuleUnload(job->program)); }

static void launch(const struct job *job, uint32_t index) {
    const struct step *step = &job->workload->steps[index];
    void *arguments[MAX_ARGUMENTS];
    for (size_t n = 0; step->arguments[n].kind != ARGUMENT_END; n++) {
        const int32_t *bits = &step->arguments[n].integer;
        arguments[n] = step->arguments[n].kind == ARGUMENT_BUFFER ? (void *)&job->buffers[*bits]
                                                                  : (void *)bits;
    }
    BENCH_CUDA(cuLaunchKernel(job->kernels[index], step->global[0] / step->local[0],
                              step->global[1] / step->local[1], 1, step->local[0], step->local[1],
                              1, 0, stream_of(job->runner), arguments, NULL));
}

struct runner runner_nvrtc(const kiln_device_info *device) {
    static const struct runner_api api = {upload, download, discard, build, unbuild, launch, wait};
    static const kiln_kit_symbol symbols[] = {NVRTC_FUNCTIONS(SYMBOL)};
    struct state *state =
        open_library(device, "libnvrtc", symbols, sizeof symbols / sizeof *symbols);
    return (struct runner){state ? &api : NULL, "NVRTC", state};
}

/* ---- cuBLAS ---- */

static void build_nothing(struct job *job) { (void)job; }

/* It stores matrices by columns, so it is asked for the transpose of the product. */
static void multiply(const struct job *job, uint32_t index) {
    (void)index;
    const struct state *state = job->runner->state;
    const int n = (int)job->workload->size;
    const float one = 1, zero = 0;
    CALL(cublasSgemm_v2(state->cublas, 0, 0, n, n, n, &one, job->buffers[1], n, job->buffers[0], n,
                        &zero, job->buffers[2], n));
}

struct runner runner_cublas(const kiln_device_info *device) {
    static const struct runner_api api = {upload,        download, discard, build_nothing,
                                          build_nothing, multiply, wait};
    static const kiln_kit_symbol symbols[] = {CUBLAS_FUNCTIONS(SYMBOL)};
    struct state *state =
        open_library(device, "libcublas", symbols, sizeof symbols / sizeof *symbols);
    if (state) {
        CALL(cublasCreate_v2(&state->cublas));
        CALL(cublasSetStream_v2(state->cublas, state->stream));
    }
    return (struct runner){state ? &api : NULL, "cuBLAS", state};
}
