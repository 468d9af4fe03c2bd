/* OpenCL with nothing on top, for baselines: `BENCH_OPENCL(clFinish(queue))`. */
#ifndef KILN_BENCH_RAW_OPENCL_H
#define KILN_BENCH_RAW_OPENCL_H

#include "bench/measure.h"
#include "opencl/driver.h"

extern struct opencl_driver bench_opencl;

#define BENCH_OPENCL(call) bench_check_opencl(bench_opencl.call, #call)
void bench_check_opencl(cl_int result, const char *call);

struct bench_opencl_device {
    cl_device_id handle;
    cl_context context;
    cl_command_queue queue;
};

/* Fills `bench_opencl`, and opens the hardware that `device` is, through whichever backend: the
 * OpenCL device of its name, or for the CPU backend one of type CPU. Returns false if there is
 * none.
 */
bool bench_open_opencl(const kiln_device_info *device, cl_command_queue_properties properties,
                       struct bench_opencl_device *out_device);
void bench_close_opencl(struct bench_opencl_device *device);

/* `options` may be NULL. A failure prints the driver's log. */
cl_program bench_build_opencl(const struct bench_opencl_device *device, const char *source,
                              const char *options);
cl_kernel bench_opencl_kernel(cl_program program, const char *name);
cl_mem bench_opencl_buffer(const struct bench_opencl_device *device, cl_mem_flags flags,
                           size_t bytes);

#endif
