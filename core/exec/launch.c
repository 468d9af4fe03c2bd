/* kiln_launch: check the arguments and the grid, get the variant that fits them, and append its
 * commands. A warm launch allocates nothing. */
#include "exec/launch.h"

#include "base/log.h"
#include "base/sized.h"
#include "base/util.h"
#include "memory/transfer.h"

#include <stdlib.h>

/* Each allocation of the launch gets a range of its own, numbered by the first argument that has
 * it. */
static uint64_t stand_in_address(const struct launch *launch, size_t index) {
    const kiln_buffer *buffer = launch->args[index].buffer;
    if (!buffer)
        return 0;
    size_t first = 0;
    while (launch->args[first].kind != KILN_ARG_BUFFER || !launch->args[first].buffer ||
           launch->args[first].buffer->allocation != buffer->allocation)
        first++;
    return ((uint64_t)(first + 1) << 48) + buffer->offset;
}

static uint64_t slot_number(const struct launch *launch, const struct slot *slot,
                            uint32_t fault_tag) {
    switch ((enum slot_kind)slot->kind) {
    case SLOT_VALUE: return launch->numbers[slot->index];
    case SLOT_BUFFER_BYTES: return kiln_buffer_size(launch->args[slot->index].buffer);
    case SLOT_BUFFER_ADDRESS: return stand_in_address(launch, slot->index);
    case SLOT_GLOBAL_SIZE: return launch->global[slot->index];
    case SLOT_GLOBAL_OFFSET: return launch->offset[slot->index];
    case SLOT_FIRST_GROUP: return launch->first_group[slot->index];
    case SLOT_DIMENSIONS: return launch->dimensions;
    case SLOT_FAULT_TAG: break;
    }
    return fault_tag;
}

/* For proof_holds. */
static uint64_t read_slot(const void *context, uint32_t address) {
    const struct launch *launch = context;
    const struct slot slot = slot_at(address);
    if (slot.kind != SLOT_VALUE || launch->args[slot.index].kind != KILN_ARG_VALUE)
        return slot.offset < 8 ? slot_number(launch, &slot, 0) >> 8 * slot.offset : 0;
    const kiln_arg *arg = &launch->args[slot.index];
    uint64_t bits = 0;
    memcpy(&bits, (const char *)arg->value + slot.offset,
           min_u64(arg->value_bytes - slot.offset, sizeof bits));
    return bits;
}

/* Where the launch's numbers prove accesses to be in bounds, a variant without their checks runs.
 */
static kiln_status choose_variant(struct launch *launch, bool knows_groups) {
    if (!launch->kernel->native && launch->key.checks != KILN_CHECKS_OFF && knows_groups &&
        launch_is_whole(launch)) {
        launch->key.flags |= VARIANT_PROVEN;
        TRY(variant_get(launch->kernel, &launch->key, &launch->variant));
        if (proof_holds(&launch->variant->layout.proof, &launch->variant->proof_memory,
                        launch->groups, read_slot, launch))
            return KILN_OK;
        variant_release(launch->variant);
    }
    launch->key.flags &= ~VARIANT_PROVEN;
    return variant_get(launch->kernel, &launch->key, &launch->variant);
}

kiln_status launch_prepare(struct launch *launch, kiln_client *client, kiln_kernel *kernel,
                           const kiln_grid *grid, const kiln_arg *args, size_t count,
                           const kiln_launch_options *options) {
    launch->variant = NULL;
    if (!kernel)
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "cannot launch: kernel is NULL");
    const kiln_program *program = kernel->program;
    if (program->server != client->server)
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "kernel %s was compiled for %s, not for %s",
                         kernel->info.name, queue_name(&program->server->queue),
                         queue_name(&client->server->queue));
    launch->kernel = kernel;
    launch->print_buffer = NULL;
    launch->key = (struct variant_key){.checks = options->checks ? (uint32_t)options->checks
                                                                 : program->checks};
    TRY(launch_take_arguments(launch, args, count));
    if (kernel->native) /* its code is the same, whatever the launch promises */
        launch->key.checks = launch->key.flags = 0;
    while (!launch->variant) { /* again, when a variant's registers lower the limit on groups */
        TRY(launch_take_grid(launch, grid, options->global_offset));
        if (!launch->groups[0] || !launch->groups[1] || !launch->groups[2])
            return KILN_OK;
        TRY(choose_variant(launch, !options->indirect));
        const kiln_status status = variant_load(kernel, launch->variant);
        if (status != KILN_OK || launch->variant->is_too_large) {
            variant_release(launch->variant);
            launch->variant = NULL;
            TRY(status);
        }
    }
    return KILN_OK;
}

/* NULL for the fault record, and for an empty buffer. */
static const kiln_buffer *bound_buffer(const struct launch *launch, uint8_t binding) {
    const kiln_buffer *buffer = binding == BINDING_FAULT   ? NULL
                                : binding == BINDING_PRINT ? launch->print_buffer
                                                           : launch->args[binding].buffer;
    return buffer && buffer->bytes ? buffer : NULL;
}

size_t launch_list_accesses(const struct launch *launch, struct access *out_accesses,
                            bool *out_needs_fault_pages) {
    const struct kernel_layout *layout = &launch->variant->layout;
    size_t count = 0;
    for (uint32_t i = 0; i < layout->bindings.count; i++) {
        const kiln_buffer *buffer = bound_buffer(launch, layout->bindings.items[i].source);
        if (buffer)
            out_accesses[count++] =
                (struct access){buffer->allocation, layout->bindings.items[i].is_written};
        else
            *out_needs_fault_pages = true;
    }
    return count;
}

static void encode_scalars(const struct launch *launch, uint32_t fault_tag, char *scalars) {
    const struct kernel_layout *layout = &launch->variant->layout;
    memset(scalars, 0, layout->numbers.scalar_bytes);
    for (uint32_t i = 0; i < layout->slots.count; i++) {
        const struct slot *slot = &layout->slots.items[i];
        if (slot->kind == SLOT_VALUE && launch->args[slot->index].kind == KILN_ARG_VALUE) {
            memcpy(scalars + slot->offset, launch->args[slot->index].value,
                   launch->args[slot->index].value_bytes);
            continue;
        }
        const uint64_t number = slot_number(launch, slot, fault_tag);
        if (slot->bytes == 4)
            memcpy(scalars + slot->offset, &number, 4);
        else
            memcpy(scalars + slot->offset, &number, slot->bytes);
    }
}

void launch_encode(const struct launch *launch, const struct stream *stream, uint32_t fault_tag,
                   kiln_command *command, void *payload) {
    const struct kernel_layout *layout = &launch->variant->layout;
    kiln_plugin_place *places = payload;
    for (uint32_t i = 0; i < layout->bindings.count; i++) {
        const kiln_buffer *buffer = bound_buffer(launch, layout->bindings.items[i].source);
        places[i] = buffer ? buffer_place(buffer, 0)
                    : layout->bindings.items[i].source == BINDING_FAULT
                        ? stream_fault_place(stream)
                        : stream_harmless_place(stream);
    }
    char *scalars = (char *)(places + layout->bindings.count);
    encode_scalars(launch, fault_tag, scalars);
    command->launch.kernel = launch->variant->handle;
    command->launch.bindings = places;
    command->launch.scalars = scalars;
    const uint32_t *limit = stream->queue->entry->info.max_groups;
    for (size_t axis = 0; axis < 3; axis++)
        command->launch.groups[axis] =
            (uint32_t)min_u64(launch->groups[axis] - launch->first_group[axis], limit[axis]);
}

/* Moves on to the next part of a split grid, or back to the first, which gives false. */
static bool next_part(struct launch *launch, const uint32_t limit[3]) {
    for (size_t axis = 0; axis < 3; axis++) {
        launch->first_group[axis] += limit[axis];
        if (launch->first_group[axis] < launch->groups[axis])
            return true;
        launch->first_group[axis] = 0;
    }
    return false;
}

static kiln_status append_parts(struct launch *launch, struct stream *stream,
                                const kiln_buffer *indirect) {
    struct variant *variant = launch->variant;
    struct access accesses[MAX_BINDINGS + 1];
    struct request request = {stream, accesses, 0,
                              indirect ? KILN_COMMAND_LAUNCH_INDIRECT : KILN_COMMAND_LAUNCH,
                              launch_payload_bytes(launch)};
    request.access_count = launch_list_accesses(launch, accesses, &request.needs_fault_pages);
    if (indirect)
        accesses[request.access_count++] = (struct access){indirect->allocation, false};
    memset(launch->first_group, 0,
           sizeof launch->first_group); /* a graph's last run may have stopped midway */
    do {
        TRY(command_begin(&request));
        const struct appended *appended = &request.appended;
        launch_encode(launch, stream, fault_tag(request.ticket.value), appended->command,
                      appended->payload);
        if (indirect)
            appended->command->launch.indirect = buffer_place(indirect, 0);
        appended->note->label = variant->name;
        appended->note->may_fault = variant->may_fault;
        uses_add(&variant->retired.uses, uses_of(request.ticket));
        command_end(&request);
    } while (next_part(launch, stream->queue->entry->info.max_groups));
    return KILN_OK;
}

static kiln_status run_and_print(struct launch *launch, kiln_client *client,
                                 const kiln_buffer *indirect, void *text) {
    TRY(buffer_allocate(&client->server->memory, PRINT_BUFFER_BYTES, &launch->print_buffer));
    TRY(transfer_write(client->stream,
                       (kiln_transfer){launch->print_buffer, 0, text, PRINT_HEADER_BYTES}, false));
    TRY(append_parts(launch, client->stream, indirect));
    /* A late failure stays on the stream for its next sync. What a kernel printed before a fault is
     * worth seeing; after any other failure the buffer may hold anything. */
    const kiln_status status = transfer_read(
        client->stream, (kiln_transfer){launch->print_buffer, 0, text, PRINT_BUFFER_BYTES});
    if (status != KILN_OK && status != KILN_ERROR_OUT_OF_BOUNDS)
        return status;
    flockfile(stdout);
    const bool whole = layout_print(&launch->variant->layout, text, stdout);
    fflush(stdout);
    funlockfile(stdout);
    if (!whole)
        log_message(KILN_LOG_WARN, "kernel %s printed more than %d bytes; the rest is lost",
                    launch->variant->name, PRINT_BUFFER_BYTES);
    return KILN_OK;
}

kiln_status launch_run(struct launch *launch, kiln_client *client, const kiln_buffer *indirect) {
    if (!launch->variant)
        return KILN_OK;
    if (!launch->variant->prints)
        return append_parts(launch, client->stream, indirect);
    void *text = calloc(1, PRINT_BUFFER_BYTES);
    const kiln_status status =
        text ? run_and_print(launch, client, indirect, text) : error_no_host_memory();
    free(text);
    kiln_buffer_release(launch->print_buffer);
    launch->print_buffer = NULL;
    return status;
}

static kiln_status launch_direct(kiln_client *client, kiln_kernel *kernel, const kiln_grid *grid,
                                 const kiln_arg *args, size_t count,
                                 const kiln_launch_options *options) {
    struct launch launch;
    TRY(launch_prepare(&launch, client, kernel, grid, args, count, options));
    const kiln_status status = launch_run(&launch, client, NULL);
    variant_release(launch.variant);
    return status;
}

kiln_status kiln_launch(kiln_client *client, kiln_kernel *kernel, kiln_grid grid,
                        const kiln_arg *args, size_t count) {
    static const kiln_launch_options defaults;
    REQUIRE_CLIENT(client);
    return launch_direct(client, kernel, &grid, args, count, &defaults);
}

kiln_status kiln_launch_sized(kiln_client *client, kiln_kernel *kernel, kiln_grid grid,
                              const kiln_arg *args, size_t count,
                              const kiln_launch_options *options, size_t size) {
    REQUIRE_CLIENT(client);
    REQUIRE(kernel);
    kiln_launch_options own;
    TRY(sized_take("kiln_launch_options", &own, sizeof own, options, size));
    TRY(program_check_checks(own.checks));
    return own.indirect ? launch_indirect(client, kernel, grid, args, count, &own)
                        : launch_direct(client, kernel, &grid, args, count, &own);
}
