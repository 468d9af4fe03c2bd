#include <kiln/kit/support.h>

#include <dlfcn.h>
#include <sched.h>
#include <stdarg.h>
#include <time.h>

void kiln_kit_set_error(kiln_plugin_error *error, kiln_status status, int32_t driver_code,
                        const char *format, ...) {
    error->status = status;
    error->driver_code = driver_code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

kiln_status kiln_kit_load_driver(const char *library, const char *advice,
                                 const kiln_kit_symbol *symbols, size_t count, void *table,
                                 kiln_plugin_error *error) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return kiln_kit_fail(error, KILN_ERROR_UNAVAILABLE, 0, "%s; %s", dlerror(), advice);
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(handle, symbols[i].name);
        if (!function && !symbols[i].optional)
            return kiln_kit_fail(error, KILN_ERROR_UNAVAILABLE, 0, "%s has no %s; %s", library,
                                 symbols[i].name, advice);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return KILN_OK;
}

static ssize_t write_to_sink(void *cookie, const char *data, size_t bytes) {
    const kiln_plugin_sink *sink = cookie;
    sink->write(sink->context, data, bytes);
    return (ssize_t)bytes;
}

FILE *kiln_kit_open_sink(const kiln_plugin_sink *sink) {
    return fopencookie((void *)sink, "w", (cookie_io_functions_t){.write = write_to_sink});
}

uint64_t kiln_kit_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

bool kiln_kit_pause(uint64_t start_ns, uint64_t timeout_ns) {
    enum { YIELD_FROM_NS = 1000, SLEEP_FROM_NS = 100000, LONGEST_NS = 1000000 };
    const uint64_t now = kiln_kit_now_ns();
    if (now - start_ns >= timeout_ns)
        return false;
    const uint64_t pause = (now - start_ns) / 100;
    if (pause >= SLEEP_FROM_NS)
        nanosleep(&(struct timespec){.tv_nsec = pause < LONGEST_NS ? (long)pause : LONGEST_NS},
                  NULL);
    else if (pause >= YIELD_FROM_NS)
        while (kiln_kit_now_ns() - now < pause)
            sched_yield();
    return true;
}

bool kiln_kit_is_float_arithmetic(kiln_ir_op op) {
    return (op >= KILN_IR_FADD && op <= KILN_IR_FDIV) || op == KILN_IR_FSQRT ||
           (op >= KILN_IR_FEQ && op <= KILN_IR_FLE) ||
           (op >= KILN_IR_FTOS && op <= KILN_IR_FCONVERT) ||
           (op >= KILN_IR_FMA && op <= KILN_IR_NATIVE_COS);
}
