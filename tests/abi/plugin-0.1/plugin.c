/* A backend as a vendor would have written it for Kiln 0.1, from the headers beside it alone. It
 * stands for the plugins that are out there, so neither it nor those headers may change: every
 * later core must still run it.
 *
 * It has the required slots and claims nothing. Commands run within `submit`. */
#include "machine.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MEMORY_BYTES = 1 << 30, PAGE_ALIGNMENT = 128 };

struct kiln_plugin_device {
    uint64_t used_bytes;
};

struct kiln_plugin_stream {
    _Atomic uint64_t value;
};

static kiln_status fail(kiln_plugin_error *error, kiln_status status, const char *message) {
    *error = (kiln_plugin_error){.status = status};
    snprintf(error->message, sizeof error->message, "%s", message);
    return status;
}

static kiln_status check_memory(bool enough, kiln_plugin_error *error) {
    return enough ? KILN_OK : fail(error, KILN_ERROR_OUT_OF_MEMORY, "there is no memory left");
}

static kiln_status count_devices(uint32_t *out_count, kiln_plugin_error *error) {
    *out_count = 1;
    return KILN_OK;
}

static kiln_status describe_device(uint32_t index, kiln_plugin_device_info *out_info,
                                   kiln_target *out_target, kiln_plugin_error *error) {
    const kiln_plugin_device_info info = {
        .kind = KILN_DEVICE_SOFTWARE,
        .name = "Frozen device",
        .memory_bytes = MEMORY_BYTES,
        .max_page_bytes = MEMORY_BYTES / 2,
        .page_granularity = PAGE_ALIGNMENT,
        .max_groups = {65535, 65535, 65535},
    };
    const kiln_target target = {
        .features = KILN_FEATURE_F64 | KILN_FEATURE_ATOMIC64,
        .max_group_items = 256,
        .max_group_size = {256, 256, 64},
        .max_local_bytes = 32 << 10,
        .max_argument_bytes = 4096,
    };
    KILN_PLUGIN_FILL(out_info, &info);
    KILN_PLUGIN_FILL(out_target, &target);
    return KILN_OK;
}

static kiln_status open_device(uint32_t index, kiln_plugin_device **out_device,
                               kiln_plugin_error *error) {
    *out_device = calloc(1, sizeof **out_device);
    return check_memory(*out_device, error);
}

static void close_device(kiln_plugin_device *device) { free(device); }

static kiln_status allocate_page(kiln_plugin_device *device, kiln_page_kind kind, uint64_t bytes,
                                 kiln_plugin_page **out_page, void **out_host,
                                 kiln_plugin_error *error) {
    const uint64_t device_bytes = kind == KILN_PAGE_DEVICE ? bytes : 0;
    kiln_plugin_page *page = *out_page = device_bytes <= MEMORY_BYTES - device->used_bytes
                                             ? aligned_alloc(PAGE_ALIGNMENT, sizeof *page + bytes)
                                             : NULL;
    if (page) {
        device->used_bytes += page->device_bytes = device_bytes;
        *out_host = page->data;
    }
    return check_memory(page, error);
}

static void free_page(kiln_plugin_device *device, kiln_plugin_page *page) {
    device->used_bytes -= page->device_bytes;
    free(page);
}

static kiln_status query_memory(kiln_plugin_device *device, uint64_t *out_total,
                                uint64_t *out_available, kiln_plugin_error *error) {
    *out_total = MEMORY_BYTES;
    *out_available = MEMORY_BYTES - device->used_bytes;
    return KILN_OK;
}

static void cleanup_memory(kiln_plugin_device *device) {}

static kiln_status create_stream(kiln_plugin_device *device, kiln_plugin_stream **out_stream,
                                 kiln_plugin_error *error) {
    *out_stream = calloc(1, sizeof **out_stream);
    return check_memory(*out_stream, error);
}

static void destroy_stream(kiln_plugin_device *device, kiln_plugin_stream *stream) { free(stream); }

/* A kernel's code is its kiln_ir_kernel, instructions, objects and constant data, in a row. */
static kiln_status translate(const kiln_target *target, const kiln_ir_kernel *const *kernels,
                             size_t count, const kiln_plugin_sink *sink, kiln_plugin_error *error) {
    for (size_t k = 0; k < count; k++) {
        const kiln_ir_kernel *ir = kernels[k];
        for (uint32_t i = 0; i < ir->instruction_count; i++)
            if (ir->instructions[i].op >= KILN_IR_SUBGROUP_SHUFFLE)
                return fail(error, KILN_ERROR_UNSUPPORTED, "an operation was never claimed");
        sink->write(sink->context, ir, sizeof *ir);
        sink->write(sink->context, ir->instructions,
                    ir->instruction_count * sizeof *ir->instructions);
        sink->write(sink->context, ir->objects, ir->object_count * sizeof *ir->objects);
        for (uint32_t i = 0; i < ir->object_count; i++)
            if (ir->objects[i].space == KILN_IR_SPACE_CONSTANT)
                sink->write(sink->context, ir->objects[i].data, ir->objects[i].bytes);
    }
    return KILN_OK;
}

struct kiln_plugin_kernel {
    kiln_ir_kernel ir;
    kiln_ir_instruction instructions[];
};

static kiln_status load_kernel(kiln_plugin_device *device, const kiln_plugin_code *code,
                               kiln_plugin_kernel **out_kernel, kiln_plugin_kernel_info *out_info,
                               kiln_plugin_error *error) {
    const kiln_ir_kernel *ir = code->data;
    if (code->bytes < sizeof *ir ||
        (code->bytes - sizeof *ir) / sizeof(kiln_ir_instruction) < ir->instruction_count)
        return fail(error, KILN_ERROR_COMPILE, "the code is not this plugin's");
    kiln_plugin_kernel *kernel = *out_kernel = malloc(code->bytes);
    if (!kernel)
        return check_memory(false, error);
    memcpy(kernel, code->data, code->bytes);
    kiln_ir_object *objects = (void *)(kernel->instructions + ir->instruction_count);
    const char *data = (const char *)(objects + ir->object_count);
    for (uint32_t i = 0; i < ir->object_count; i++) {
        objects[i].data = data;
        data += objects[i].space == KILN_IR_SPACE_CONSTANT ? objects[i].bytes : 0;
    }
    kernel->ir.instructions = kernel->instructions;
    kernel->ir.objects = objects;
    return KILN_OK;
}

static void unload_kernel(kiln_plugin_device *device, kiln_plugin_kernel *kernel) { free(kernel); }

static kiln_status submit(kiln_plugin_device *device, kiln_plugin_stream *stream,
                          const kiln_command *commands, size_t count, size_t stride, uint64_t value,
                          kiln_plugin_error *error) {
    for (size_t i = 0; i < count; i++) {
        const kiln_command *command = kiln_command_at(commands, stride, i);
        if (command->kind == KILN_COMMAND_COPY)
            memcpy(address_of(command->copy.to), address_of(command->copy.from),
                   command->copy.bytes);
        else if (command->kind != KILN_COMMAND_LAUNCH)
            return fail(error, KILN_ERROR_UNSUPPORTED, "a command was never claimed");
        else if (!machine_launch(&command->launch.kernel->ir, command))
            return check_memory(false, error);
    }
    stream->value = value;
    return KILN_OK;
}

static kiln_status poll_stream(kiln_plugin_device *device, kiln_plugin_stream *stream,
                               uint64_t *out_value, kiln_plugin_error *error) {
    *out_value = stream->value;
    return KILN_OK;
}

static kiln_status wait_for_stream(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                   uint64_t value, uint64_t timeout_ns, kiln_plugin_error *error) {
    return stream->value >= value
               ? KILN_OK
               : fail(error, KILN_ERROR_DEVICE_LOST, "the value was never submitted");
}

KILN_PLUGIN_ENTRY(frozen) {
    /* In the order of 0.1, as a binary has them. */
    static const kiln_plugin table = {
        sizeof table,   KILN_PLUGIN_ABI_MAJOR, KILN_PLUGIN_ABI_MINOR, "frozen",      0,
        count_devices,  describe_device,       open_device,           close_device,  allocate_page,
        free_page,      query_memory,          cleanup_memory,        create_stream, destroy_stream,
        translate,      load_kernel,           unload_kernel,         submit,        poll_stream,
        wait_for_stream};
    return &table;
}
