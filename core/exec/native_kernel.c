/* Kernels in a backend's own code. Their signature comes from OpenCL C like any other's, and they
 * are described to the launch path as a lowered kernel with no instructions. */
#include "exec/program.h"

#include "base/util.h"

#include <stdlib.h>
#include <strings.h>

static bool is_for(const kiln_native_kernel *native, const struct server *server) {
    return strcasecmp(native->backend, server->queue.slots->name) == 0;
}

kiln_status native_declare(const struct server *server, kiln_program_desc *desc,
                           char **out_source) {
    *out_source = NULL;
    if (!desc->native_kernel_count)
        return KILN_OK;
    size_t bytes = 0;
    FILE *out = open_memstream(out_source, &bytes);
    if (!out)
        return error_no_host_memory();
    fwrite(desc->source, 1, desc->source_bytes ? desc->source_bytes : strlen(desc->source), out);
    for (size_t i = 0; i < desc->native_kernel_count; i++) {
        const kiln_native_kernel *native = &desc->native_kernels[i];
        if (native->parameters && is_for(native, server))
            fprintf(out, "\n\nkernel void %s(%s) {}\n", native->name, native->parameters);
    }
    const bool failed = ferror(out);
    if (fclose(out) != 0 || failed || !*out_source)
        return error_no_host_memory();
    desc->source = *out_source;
    desc->source_bytes = bytes;
    return KILN_OK;
}

static kiln_status attach(kiln_program *program, const kiln_native_kernel *native) {
    const struct queue *queue = &program->server->queue;
    if (!queue->slots->load_native_kernel)
        return error_set(KILN_ERROR_UNSUPPORTED, "the backend of %s has no native kernels",
                         queue_name(queue));
    kiln_kernel *kernel = program->kernels;
    while (kernel < program->kernels + program->kernel_count &&
           strcmp(kernel->info.name, native->name) != 0)
        kernel++;
    if (kernel == program->kernels + program->kernel_count)
        return error_set(KILN_ERROR_INVALID_ARGUMENT,
                         "the native kernel %s has no signature: give its parameters, or a "
                         "kernel of that name in the source",
                         native->name);
    if (kernel->native)
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "the kernel %s has two native forms for %s",
                         native->name, native->backend);
    const size_t code_bytes = native->code_bytes ? native->code_bytes : strlen(native->code);
    const char *entry = native->entry ? native->entry : native->name;
    const size_t entry_bytes = strlen(entry) + 1;
    struct native_code *code = kernel->native =
        calloc(1, sizeof *code + code_bytes + 1 + entry_bytes);
    if (!code)
        return error_no_host_memory();
    code->bytes = code_bytes;
    memcpy(code->data, native->code, code_bytes);
    code->entry = memcpy(code->data + code_bytes + 1, entry, entry_bytes);
    code->signature = *kernel->signature;
    code->signature.sees_groups = true; /* nothing could mask a tail */
    code->signature.local_bytes = kernel->info.local_bytes = 0;
    code->signature.refusal = NULL;
    kernel->signature = &code->signature;
    return KILN_OK;
}

kiln_status native_attach(kiln_program *program, const kiln_program_desc *desc) {
    for (size_t i = 0; i < desc->native_kernel_count; i++)
        if (is_for(&desc->native_kernels[i], program->server))
            TRY(attach(program, &desc->native_kernels[i]));
    return KILN_OK;
}

/* lowered_destroy frees it. */
struct description {
    struct lowered lowered;
    kiln_ir_object objects[MAX_PARAMETERS];
    struct slot slots[MAX_PARAMETERS];
    uint8_t bindings[MAX_PARAMETERS];
};

/* Gives the number of parameters that the code itself has. */
static size_t describe(const struct signature *signature, const struct variant_key *key,
                       struct description *description, kiln_plugin_parameter *out_parameters) {
    struct lowered *lowered = &description->lowered;
    kiln_ir_kernel *ir = &lowered->ir;
    size_t count = 0;
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const kiln_parameter_info *parameter = &signature->parameters[i];
        if (parameter->kind == KILN_PARAMETER_LOCAL) {
            lowered->local_bytes += (uint32_t)round_up(key->local_bytes[i], 16);
        } else if (parameter->kind == KILN_PARAMETER_BUFFER) {
            out_parameters[count++] = (kiln_plugin_parameter){true, ir->binding_count};
            description->objects[ir->binding_count].flags =
                parameter->is_const ? KILN_IR_OBJECT_READ : KILN_IR_OBJECT_WRITTEN;
            description->bindings[ir->binding_count++] = (uint8_t)i;
        } else {
            const uint32_t offset = (uint32_t)round_up(ir->scalar_bytes, parameter->alignment);
            out_parameters[count++] = (kiln_plugin_parameter){false, offset, parameter->bytes};
            description->slots[lowered->slot_count++] =
                (struct slot){SLOT_VALUE, (uint8_t)i, (uint16_t)offset, (uint16_t)parameter->bytes};
            ir->scalar_bytes = (uint32_t)min_u64(round_up((uint64_t)offset + parameter->bytes, 4),
                                                 MAX_SCALAR_BYTES + 4);
        }
    }
    ir->objects = description->objects;
    lowered->slots = description->slots;
    lowered->bindings = description->bindings;
    return count;
}

kiln_status native_load(const kiln_kernel *kernel, struct variant *variant,
                        kiln_plugin_kernel_info *out_info) {
    const struct variant_key *key = &variant->key;
    if (key->flags & VARIANT_WIDE_GRID)
        return error_set(KILN_ERROR_UNSUPPORTED,
                         "the native kernel %s cannot take a global offset, or a grid past the "
                         "device's limits",
                         kernel->info.name);
    struct description *description = calloc(1, sizeof *description);
    if (!description)
        return error_no_host_memory();
    const struct lowered *lowered = variant->lowered = &description->lowered;
    kiln_plugin_parameter parameters[MAX_PARAMETERS];
    const size_t count = describe(kernel->signature, key, description, parameters);
    if (lowered->ir.scalar_bytes > MAX_SCALAR_BYTES)
        return error_set(KILN_ERROR_UNSUPPORTED,
                         "the values of the native kernel %s pass the limit of %d bytes",
                         kernel->info.name, MAX_SCALAR_BYTES);
    const kiln_plugin_code code = {
        .size = sizeof code,
        .kind = KILN_CODE_NATIVE,
        .data = kernel->native->data,
        .bytes = kernel->native->bytes,
        .name = kernel->native->entry,
        .group_size = {key->group_size[0], key->group_size[1], key->group_size[2]},
        .binding_count = lowered->ir.binding_count,
        .scalar_bytes = lowered->ir.scalar_bytes,
        .local_bytes = lowered->local_bytes,
        .parameters = parameters,
        .parameter_count = count,
    };
    TRY(process_enter_driver());
    const kiln_status status =
        QUEUE_CALL(&variant->server->queue, load_native_kernel, &code, &variant->handle, out_info);
    process_leave_driver();
    return status;
}
