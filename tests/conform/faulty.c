/* A plugin that wraps the CPU backend and has the fault that KILN_TEST_FAULT names. */
#include <dlfcn.h>
#include <kiln/kit/support.h>
#include <signal.h>
#include <stdlib.h>

static const kiln_plugin *real;
static _Atomic uint64_t last_value; /* of the one stream that a case submits to */
static kiln_plugin_stream *_Atomic last_stream;

static bool has_fault(const char *name) {
    const char *fault = getenv("KILN_TEST_FAULT");
    return fault && strcmp(fault, name) == 0;
}

static kiln_status describe_device(uint32_t index, kiln_plugin_device_info *out_info,
                                   kiln_target *out_target, kiln_plugin_error *error) {
    const kiln_status status = real->describe_device(index, out_info, out_target, error);
    if (has_fault("claims-exp"))
        out_target->operations[KILN_IR_EXP] = 1U << KILN_IR_F32;
    return status;
}

static kiln_status translate(const kiln_target *target, const kiln_ir_kernel *const *kernels,
                             size_t count, const kiln_plugin_sink *sink, kiln_plugin_error *error) {
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < kernels[k]->instruction_count; i++) {
            kiln_ir_instruction *instruction = (kiln_ir_instruction *)&kernels[k]->instructions[i];
            if (instruction->op == KILN_IR_EXP)
                instruction->op = KILN_IR_FABS;
            if (instruction->op == KILN_IR_SSHR && has_fault("shifts-wrongly"))
                instruction->op = KILN_IR_USHR;
        }
    return real->translate(target, kernels, count, sink, error);
}

static void free_page(kiln_plugin_device *device, kiln_plugin_page *page) {
    if (!has_fault("leaks-pages"))
        real->free_page(device, page);
}

static void cleanup_memory(kiln_plugin_device *device) {
    if (has_fault("crashes"))
        raise(SIGKILL);
    real->cleanup_memory(device);
}

static void spoil(kiln_command *command) {
    if (command->kind == KILN_COMMAND_COPY && has_fault("ignores-copy-offset"))
        command->copy.from.offset = 0;
    if (command->kind == KILN_COMMAND_LAUNCH && has_fault("ignores-binding-offset"))
        ((kiln_plugin_place *)command->launch.bindings)->offset = 0;
    if (command->kind == KILN_COMMAND_FILL && has_fault("claims-fill"))
        command->fill.word = 0;
}

static kiln_status submit(kiln_plugin_device *device, kiln_plugin_stream *stream,
                          const kiln_command *commands, size_t count, size_t stride, uint64_t value,
                          kiln_plugin_error *error) {
    kiln_command *copies = calloc(count + 1, sizeof *copies);
    if (!copies)
        return kiln_kit_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        copies[i] = *kiln_command_at(commands, stride, has_fault("reorders") ? count - 1 - i : i);
        spoil(&copies[i]);
    }
    const kiln_status status =
        real->submit(device, stream, copies, count, sizeof *copies, value, error);
    free(copies);
    last_stream = stream;
    last_value = value;
    return status;
}

static kiln_status poll_stream(kiln_plugin_device *device, kiln_plugin_stream *stream,
                               uint64_t *out_value, kiln_plugin_error *error) {
    const kiln_status status = real->poll(device, stream, out_value, error);
    if (has_fault("polls-early") && stream == last_stream)
        *out_value = last_value;
    return status;
}

static kiln_status wait_for_stream(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                   uint64_t value, uint64_t timeout_ns, kiln_plugin_error *error) {
    return has_fault("wakes-early") ? KILN_OK
                                    : real->wait(device, stream, value, timeout_ns, error);
}

KILN_PLUGIN_ENTRY(faulty) {
    static kiln_plugin table;
    void *library = dlopen("../lib/kiln/libkiln-cpu.so", RTLD_NOW | RTLD_LOCAL);
    kiln_plugin_entry_fn *entry = library ? dlsym(library, "kiln_plugin_entry") : NULL;
    if (!entry)
        kiln_kit_set_error(error, KILN_ERROR_UNAVAILABLE, 0, "%s", dlerror());
    real = entry ? entry(host, error) : NULL;
    if (!real)
        return NULL;
    table = *real;
    table.name = "faulty";
    table.describe_device = describe_device;
    table.translate = translate;
    table.free_page = free_page;
    table.cleanup_memory = cleanup_memory;
    table.submit = submit;
    table.poll = poll_stream;
    table.wait = wait_for_stream;
    return &table;
}
