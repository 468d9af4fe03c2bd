/* Opens CUDA's driver for a baseline. */
#include "bench/raw_cuda.h"

#include <kiln/kit/support.h>

struct bench_cuda_driver bench_cuda;

void bench_check_cuda(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS)
        bench_fail("%s: CUDA error %d", call, result);
}

static bool is_same_gpu(const kiln_device_info *device, int ordinal, CUdevice handle) {
    if (strcmp(device->id.backend, "cuda") == 0)
        return device->id.index == (uint32_t)ordinal;
    char name[128];
    BENCH_CUDA(cuDeviceGetName(name, sizeof name, handle));
    return strcmp(name, device->name) == 0;
}

bool bench_open_cuda(const kiln_device_info *device, CUdevice *out_device) {
#define SYMBOL(name, ...) {#name, offsetof(struct bench_cuda_driver, name), false},
    static const kiln_kit_symbol symbols[] = {BENCH_CUDA_FUNCTIONS(SYMBOL)};
    kiln_plugin_error error;
    if (kiln_kit_load_driver("libcuda.so.1", "", symbols, sizeof symbols / sizeof *symbols,
                             &bench_cuda, &error) != KILN_OK ||
        bench_cuda.cuInit(0) != CUDA_SUCCESS)
        return false;
    int count = 0;
    BENCH_CUDA(cuDeviceGetCount(&count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        BENCH_CUDA(cuDeviceGet(out_device, ordinal));
        if (!is_same_gpu(device, ordinal, *out_device))
            continue;
        CUcontext context = NULL;
        BENCH_CUDA(cuDevicePrimaryCtxRetain(&context, *out_device));
        BENCH_CUDA(cuCtxSetCurrent(context));
        return true;
    }
    return false;
}
