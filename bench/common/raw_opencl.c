/* Opens an OpenCL driver for a baseline, and makes its objects. */
#include "bench/raw_opencl.h"

#include <kiln/kit/support.h>

struct opencl_driver bench_opencl;

void bench_check_opencl(cl_int result, const char *call) {
    if (result != CL_SUCCESS)
        bench_fail("%s: OpenCL error %d", call, result);
}

static cl_device_id find_on_platform(cl_platform_id platform, const kiln_device_info *device) {
    enum { MOST = 64 };
    const bool is_cpu = device->kind == KILN_DEVICE_CPU;
    cl_device_id handles[MOST];
    cl_uint count = 0;
    if (bench_opencl.clGetDeviceIDs(platform, is_cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_ALL,
                                    MOST, handles, &count) != CL_SUCCESS)
        return NULL;
    for (cl_uint i = 0; i < count && i < MOST; i++) {
        char name[1024];
        BENCH_OPENCL(clGetDeviceInfo(handles[i], CL_DEVICE_NAME, sizeof name, name, NULL));
        if (is_cpu || strcmp(name, device->name) == 0)
            return handles[i];
    }
    return NULL;
}

bool bench_open_opencl(const kiln_device_info *device, cl_command_queue_properties properties,
                       struct bench_opencl_device *out_device) {
#define SYMBOL(name) {#name, offsetof(struct opencl_driver, name), false},
    static const kiln_kit_symbol symbols[] = {OPENCL_FUNCTIONS(SYMBOL)};
    enum { MOST = 16 };
    kiln_plugin_error error;
    cl_platform_id platforms[MOST];
    cl_uint count = 0;
    if (kiln_kit_load_driver("libOpenCL.so.1", "", symbols, sizeof symbols / sizeof *symbols,
                             &bench_opencl, &error) != KILN_OK ||
        bench_opencl.clGetPlatformIDs(MOST, platforms, &count) != CL_SUCCESS)
        return false;
    cl_device_id handle = NULL;
    for (cl_uint i = 0; i < count && i < MOST && !handle; i++)
        handle = find_on_platform(platforms[i], device);
    if (!handle)
        return false;
    cl_int result = CL_SUCCESS;
    cl_context context = bench_opencl.clCreateContext(NULL, 1, &handle, NULL, NULL, &result);
    bench_check_opencl(result, "clCreateContext");
    cl_command_queue queue =
        bench_opencl.clCreateCommandQueue(context, handle, properties, &result);
    bench_check_opencl(result, "clCreateCommandQueue");
    *out_device = (struct bench_opencl_device){handle, context, queue};
    return true;
}

void bench_close_opencl(struct bench_opencl_device *device) {
    BENCH_OPENCL(clFinish(device->queue));
    BENCH_OPENCL(clReleaseCommandQueue(device->queue));
    BENCH_OPENCL(clReleaseContext(device->context));
}

cl_program bench_build_opencl(const struct bench_opencl_device *device, const char *source,
                              const char *options) {
    cl_int result = CL_SUCCESS;
    cl_program program =
        bench_opencl.clCreateProgramWithSource(device->context, 1, &source, NULL, &result);
    bench_check_opencl(result, "clCreateProgramWithSource");
    if (bench_opencl.clBuildProgram(program, 1, &device->handle, options, NULL, NULL) == CL_SUCCESS)
        return program;
    size_t bytes = 0;
    BENCH_OPENCL(
        clGetProgramBuildInfo(program, device->handle, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes));
    char *log = bench_allocate(bytes + 1, 1);
    BENCH_OPENCL(
        clGetProgramBuildInfo(program, device->handle, CL_PROGRAM_BUILD_LOG, bytes, log, NULL));
    bench_fail("the OpenCL driver rejects the source:\n%s", log);
}

cl_kernel bench_opencl_kernel(cl_program program, const char *name) {
    cl_int result = CL_SUCCESS;
    cl_kernel kernel = bench_opencl.clCreateKernel(program, name, &result);
    bench_check_opencl(result, name);
    return kernel;
}

cl_mem bench_opencl_buffer(const struct bench_opencl_device *device, cl_mem_flags flags,
                           size_t bytes) {
    cl_int result = CL_SUCCESS;
    cl_mem buffer = bench_opencl.clCreateBuffer(device->context, flags, bytes, NULL, &result);
    bench_check_opencl(result, "clCreateBuffer");
    return buffer;
}
