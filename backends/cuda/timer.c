/* Timers: each is an event, read against the device's clock event. */
#include "backend.h"

#include <math.h>
#include <stdlib.h>

kiln_status kiln_cuda_create_timer(kiln_plugin_device *device, kiln_plugin_timer **out_timer,
                                   kiln_plugin_error *error) {
    kiln_plugin_timer *timer = calloc(1, sizeof *timer);
    if (!timer)
        return kiln_kit_no_memory(error);
    BIND_CONTEXT(device);
    CUresult result =
        device->clock_event ? CUDA_SUCCESS : DRIVER(cuEventCreate)(&device->clock_event, 0);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuEventCreate)(&timer->event, 0);
    if (result == CUDA_SUCCESS)
        *out_timer = timer;
    else
        free(timer);
    return kiln_cuda_check(result, "creating a timer", error);
}

/* The driver gives only the time between two events, as a float. To keep that short and so exact,
 * a timer far from the device's clock event takes its place. */
kiln_status kiln_cuda_read_timer(kiln_plugin_device *device, kiln_plugin_timer *timer,
                                 uint64_t *out_ns, kiln_plugin_error *error) {
    const float far_milliseconds = 100;
    const uint64_t origin_ns = 1ULL << 56; /* leaves room for earlier timers */
    if (timer->ns) {
        *out_ns = timer->ns;
        return KILN_OK;
    }
    BIND_CONTEXT(device);
    float milliseconds = 0;
    const CUresult result =
        device->clock_ns
            ? DRIVER(cuEventElapsedTime)(&milliseconds, device->clock_event, timer->event)
            : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        return kiln_cuda_check(result, "reading a timer", error);
    timer->ns = device->clock_ns ? device->clock_ns + llround(milliseconds * 1e6) : origin_ns;
    if (!device->clock_ns || fabsf(milliseconds) > far_milliseconds) {
        CUevent spare = device->clock_event;
        device->clock_event = timer->event;
        device->clock_ns = timer->ns;
        timer->event = spare;
    }
    *out_ns = timer->ns;
    return KILN_OK;
}

void kiln_cuda_destroy_timer(kiln_plugin_device *device, kiln_plugin_timer *timer) {
    BIND_CONTEXT(device);
    DRIVER(cuEventDestroy_v2)(timer->event);
    free(timer);
}
