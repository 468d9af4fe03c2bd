/* Timers: each is the event of a marker, on a queue that has a clock. */
#include "backend.h"

#include <stdlib.h>

kiln_status kiln_opencl_use_clock(kiln_plugin_device *device, kiln_plugin_error *error) {
    if (device->plain_queue)
        return KILN_OK;
    cl_event earlier_work = NULL;
    cl_int result = CL_SUCCESS;
    cl_command_queue queue = DRIVER(clCreateCommandQueue)(device->context, device->handle,
                                                          CL_QUEUE_PROFILING_ENABLE, &result);
    if (result == CL_SUCCESS)
        result = DRIVER(clEnqueueMarkerWithWaitList)(device->queue, 0, NULL, &earlier_work);
    if (result == CL_SUCCESS)
        result = DRIVER(clFlush)(device->queue);
    if (result == CL_SUCCESS)
        result = DRIVER(clEnqueueMarkerWithWaitList)(queue, 1, &earlier_work, NULL);
    if (earlier_work)
        DRIVER(clReleaseEvent)(earlier_work);
    if (result == CL_SUCCESS) {
        device->plain_queue = device->queue;
        device->queue = queue;
    } else if (queue) {
        DRIVER(clReleaseCommandQueue)(queue);
    }
    return kiln_opencl_check(result, "creating a queue with a clock", error);
}

kiln_status kiln_opencl_create_timer(kiln_plugin_device *device, kiln_plugin_timer **out_timer,
                                     kiln_plugin_error *error) {
    const kiln_status status = kiln_opencl_use_clock(device, error);
    if (status != KILN_OK)
        return status;
    *out_timer = calloc(1, sizeof **out_timer);
    return *out_timer ? KILN_OK : kiln_kit_no_memory(error);
}

kiln_status kiln_opencl_read_timer(kiln_plugin_device *device, kiln_plugin_timer *timer,
                                   uint64_t *out_ns, kiln_plugin_error *error) {
    (void)device;
    return kiln_opencl_check(DRIVER(clGetEventProfilingInfo)(timer->event, CL_PROFILING_COMMAND_END,
                                                             sizeof *out_ns, out_ns, NULL),
                             "reading a timer", error);
}

void kiln_opencl_destroy_timer(kiln_plugin_device *device, kiln_plugin_timer *timer) {
    (void)device;
    if (timer->event)
        DRIVER(clReleaseEvent)(timer->event);
    free(timer);
}
