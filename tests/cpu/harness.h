/* Drives the CPU backend through its table, with no core in between. */
#ifndef KILN_TESTS_CPU_HARNESS_H
#define KILN_TESTS_CPU_HARNESS_H

#include "support/test.h"

#include <kiln/kit/interpreter.h>

struct harness {
    const kiln_plugin *plugin;
    kiln_plugin_device *device;
    kiln_plugin_stream *stream;
    uint64_t submitted;
    kiln_plugin_device_info info;
    kiln_target target;
    kiln_plugin_error error;
};

/* What the backend has told the host. */
extern struct harness_log {
    _Atomic int compiled, stored, warnings;
    char warning[1400]; /* the last */
} harness_log;

#define ASSERT_SLOT(harness, call) ck_assert_msg((call) == KILN_OK, "%s", (harness)->error.message)

/* `compiler` becomes KILN_CPU_COMPILER. */
void harness_open(struct harness *harness, const char *compiler);
void harness_close(struct harness *harness);

/* A sink's function, for a FILE. */
void harness_write(void *file, const void *data, size_t bytes);

/* Returns the translated code, from malloc. */
char *harness_translate(struct harness *harness, const kiln_ir_kernel *kernel, size_t *out_bytes);
kiln_plugin_kernel *harness_load(struct harness *harness, const kiln_ir_kernel *kernel);

/* Runs a launch over the host's memory, waits for it, and gives the status of its batch. */
kiln_status harness_launch(struct harness *harness, kiln_plugin_kernel *kernel,
                           const kiln_kit_launch *launch, size_t binding_count);

#endif
