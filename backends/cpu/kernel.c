/* Loads kernels, and shares the groups of a launch among the team. */
#include "cpu.h"

#include <kiln/kit/interpreter.h>
#include <stdlib.h>

struct kiln_plugin_kernel {
    kiln_kit_program *program;
    double group_ns; /* in its last launch */
};

struct launch {
    const kiln_plugin_kernel *kernel;
    kiln_kit_launch arguments;
};

kiln_status cpu_load_kernel(kiln_plugin_device *device, const kiln_plugin_code *code,
                            kiln_plugin_kernel **out_kernel, kiln_plugin_kernel_info *out_info,
                            kiln_plugin_error *error) {
    (void)device, (void)out_info;
    kiln_plugin_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return kiln_kit_no_memory(error);
    const kiln_status status =
        kiln_kit_program_load(code->data, code->bytes, &kernel->program, error);
    if (status == KILN_OK)
        *out_kernel = kernel;
    else
        free(kernel);
    return status;
}

void cpu_unload_kernel(kiln_plugin_device *device, kiln_plugin_kernel *kernel) {
    (void)device;
    kiln_kit_program_destroy(kernel->program);
    free(kernel);
}

const kiln_ir_kernel *cpu_describe_kernel(const kiln_plugin_kernel *kernel) {
    return kiln_kit_program_kernel(kernel->program);
}

static kiln_status interpret(const void *context, uint64_t first, uint64_t count, void *scratch,
                             kiln_plugin_error *error) {
    const struct launch *launch = context;
    return kiln_kit_program_run(launch->kernel->program, &launch->arguments, first, count, scratch,
                                error);
}

kiln_status cpu_launch(kiln_plugin_device *device, const kiln_command *command,
                       kiln_plugin_error *error) {
    kiln_plugin_kernel *kernel = command->launch.kernel;
    void *bindings[KILN_KIT_MAX_BINDINGS];
    for (uint32_t i = 0; i < cpu_describe_kernel(kernel)->binding_count; i++)
        bindings[i] = cpu_address(command->launch.bindings[i]);
    struct launch launch = {kernel, {.bindings = bindings, .scalars = command->launch.scalars}};
    uint32_t *groups = launch.arguments.groups;
    memcpy(groups,
           command->kind == KILN_COMMAND_LAUNCH ? (const void *)command->launch.groups
                                                : cpu_address(command->launch.indirect),
           sizeof launch.arguments.groups);
    struct job job = {.work = interpret,
                      .context = &launch,
                      .pieces = (uint64_t)groups[0] * groups[1] * groups[2],
                      .scratch_bytes = kiln_kit_program_scratch_bytes(kernel->program),
                      .piece_ns = kernel->group_ns};
    const kiln_status status = cpu_team_run(device->team, &job, error);
    kernel->group_ns = job.piece_ns;
    return status;
}
