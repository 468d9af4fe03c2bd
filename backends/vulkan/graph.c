/* Graphs: a command buffer that is recorded once and submitted again and again. Vulkan cannot patch
 * one, so a graph keeps its commands, and is recorded afresh for the first run after an update. */
#include "device.h"

#include <stdlib.h>

struct kiln_plugin_graph {
    struct recording *recording;
    bool is_outdated;
    size_t count;
    kiln_command commands[]; /* and after them each launch's bindings and scalars */
};

static size_t binding_bytes(const kiln_command *launch) {
    return launch->launch.kernel->binding_count * sizeof(kiln_plugin_place);
}

static size_t argument_bytes(const kiln_command *command) {
    if (command->kind != KILN_COMMAND_LAUNCH)
        return 0;
    return binding_bytes(command) + ((command->launch.kernel->scalar_bytes + 7) & ~7U);
}

static void keep_command(kiln_command *kept, const kiln_command *command, char *arguments) {
    *kept = *command;
    if (command->kind != KILN_COMMAND_LAUNCH)
        return;
    char *scalars = arguments + binding_bytes(command);
    if (binding_bytes(command))
        memcpy(arguments, command->launch.bindings, binding_bytes(command));
    if (command->launch.kernel->scalar_bytes)
        memcpy(scalars, command->launch.scalars, command->launch.kernel->scalar_bytes);
    kept->launch.bindings = (const void *)arguments;
    kept->launch.scalars = scalars;
}

static kiln_status check_command(const kiln_command *command, kiln_plugin_error *error) {
    if (command->kind == KILN_COMMAND_COPY &&
        (command->copy.to.page->needs_flushing || command->copy.from.page->needs_flushing))
        return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0,
                             "a Vulkan graph cannot copy host memory that is not coherent");
    return KILN_OK;
}

static kiln_status record(kiln_plugin_device *device, kiln_plugin_graph *graph,
                          kiln_plugin_error *error) {
    const struct batch batch = {graph->commands, graph->count, sizeof *graph->commands};
    return vulkan_record(device, batch, RECORD_REUSABLE, &graph->recording, error);
}

kiln_status vulkan_create_graph(kiln_plugin_device *device, const kiln_command *commands,
                                size_t count, size_t stride, kiln_plugin_graph **out_graph,
                                kiln_plugin_error *error) {
    *out_graph = NULL;
    const struct batch batch = {commands, count, stride};
    size_t bytes = sizeof(kiln_plugin_graph) + count * sizeof *commands;
    for (size_t i = 0; i < count; i++) {
        if (check_command(batch_at(batch, i), error) != KILN_OK)
            return error->status;
        bytes += argument_bytes(batch_at(batch, i));
    }
    kiln_plugin_graph *graph = calloc(1, bytes);
    if (!graph)
        return kiln_kit_no_memory(error);
    graph->count = count;
    char *arguments = (char *)(graph->commands + count);
    for (size_t i = 0; i < count; i++) {
        keep_command(&graph->commands[i], batch_at(batch, i), arguments);
        arguments += argument_bytes(&graph->commands[i]);
    }
    const kiln_status status = record(device, graph, error);
    if (status == KILN_OK)
        *out_graph = graph;
    else
        free(graph);
    return status;
}

kiln_status vulkan_update_graph(kiln_plugin_device *device, kiln_plugin_graph *graph, size_t index,
                                const kiln_command *command, kiln_plugin_error *error) {
    (void)device;
    if (check_command(command, error) != KILN_OK)
        return error->status;
    kiln_command *kept = &graph->commands[index];
    keep_command(kept, command, (char *)kept->launch.bindings);
    graph->is_outdated = true;
    return KILN_OK;
}

kiln_status vulkan_prepare_graph(kiln_plugin_device *device, kiln_plugin_graph *graph,
                                 kiln_plugin_stream *stream, uint64_t value,
                                 VkCommandBuffer *out_commands, kiln_plugin_error *error) {
    if (graph->is_outdated) {
        struct recording *old = graph->recording;
        const kiln_status status = record(device, graph, error);
        if (status != KILN_OK)
            return status;
        vulkan_retire(stream, old, value);
        graph->is_outdated = false;
    }
    *out_commands = graph->recording->commands;
    return KILN_OK;
}

void vulkan_destroy_graph(kiln_plugin_device *device, kiln_plugin_graph *graph) {
    (void)device;
    vulkan_recycle(graph->recording);
    free(graph);
}
