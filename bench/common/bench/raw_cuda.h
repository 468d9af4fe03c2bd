/* The CUDA driver API with nothing on top, for baselines: `BENCH_CUDA(cuStreamSynchronize(s))`. */
#ifndef KILN_BENCH_RAW_CUDA_H
#define KILN_BENCH_RAW_CUDA_H

#include "bench/measure.h"
#include "cuda/driver.h"

#define BENCH_CUDA_FUNCTIONS(X)                                                                    \
    CUDA_REQUIRED_FUNCTIONS(X)                                                                     \
    CUDA_GRAPH_FUNCTIONS(X)                                                                        \
    X(cuCtxSetCurrent, CUcontext)                                                                  \
    X(cuStreamSynchronize, CUstream)                                                               \
    X(cuEventSynchronize, CUevent)                                                                 \
    X(cuMemAllocAsync, CUdeviceptr *, size_t, CUstream)                                            \
    X(cuMemFreeAsync, CUdeviceptr, CUstream)                                                       \
    X(cuDeviceGetDefaultMemPool, void **, CUdevice)                                                \
    X(cuMemPoolSetAttribute, void *, int, void *)                                                  \
    X(cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *, size_t, CUstream)                           \
    X(cuMemcpyDtoHAsync_v2, void *, CUdeviceptr, size_t, CUstream)                                 \
    X(cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr, size_t, CUstream)

extern struct bench_cuda_driver { BENCH_CUDA_FUNCTIONS(CUDA_FUNCTION_POINTER) } bench_cuda;

#define BENCH_CUDA(call) bench_check_cuda(bench_cuda.call, #call)
void bench_check_cuda(CUresult result, const char *call);

/* Fills `bench_cuda`, and makes current the primary context of the GPU that `device` is, through
 * whichever backend. Returns false where CUDA does not have it. */
bool bench_open_cuda(const kiln_device_info *device, CUdevice *out_device);

#endif
