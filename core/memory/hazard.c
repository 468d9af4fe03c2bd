/* Every command that uses buffers is appended through here. A read follows the allocation's last
 * write, and a write follows its reads as well. */
#include "memory/memory.h"

static bool all_resident(const struct access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!accesses[i].allocation->slice || accesses[i].allocation->moving)
            return false;
    return true;
}

static bool order(const struct request *request) {
    for (size_t i = 0; i < request->access_count; i++) {
        const struct access *access = &request->accesses[i];
        /* Several allocations may then be one memory. */
        if (access->allocation->is_import || access->allocation->loans)
            request->stream->needs_barrier = true;
        if (!stream_depend_on(request->stream, access->allocation->writer))
            return false;
        if (access->writes && !stream_order_after(request->stream, access->allocation->readers))
            return false;
    }
    return stream_has_room(request->stream, request->payload_bytes);
}

static void record(const struct request *request) {
    for (size_t i = 0; i < request->access_count; i++) {
        struct allocation *allocation = request->accesses[i].allocation;
        if (request->accesses[i].writes) {
            allocation->writer = request->ticket;
            allocation->readers = (struct uses){0};
            allocation->dirty = true;
        } else {
            uses_add(&allocation->readers, uses_of(request->ticket));
        }
        allocation_touch(allocation);
    }
}

/* The channel stays held until the command is appended, so that nobody evicts them again first. */
static kiln_status fetch(struct request *request) {
    if (!request->holds_channel)
        TRY(queue_enter(request->stream->queue));
    request->holds_channel = true;
    return residency_ensure(request->accesses->allocation->memory, request->accesses,
                            request->access_count);
}

kiln_status command_begin(struct request *request) {
    struct stream *stream = request->stream;
    struct queue *queue = stream->queue;
    request->holds_channel = false;
    kiln_status status = KILN_OK;
    while (status == KILN_OK) {
        queue_lock(queue);
        const bool resident = all_resident(request->accesses, request->access_count);
        const bool equipped = !request->needs_fault_pages || stream->faults.bound;
        if (resident && equipped && order(request)) {
            if (request->needs_fault_pages)
                stream_choose_fault_record(stream);
            request->appended = stream_append(stream, request->kind, request->payload_bytes);
            request->ticket = (struct ticket){stream, stream->last};
            record(request);
            return KILN_OK;
        }
        queue_unlock(queue);
        status = !equipped   ? stream_add_fault_pages(stream)
                 : !resident ? fetch(request)
                             : stream_make_room(stream);
    }
    if (request->holds_channel)
        queue_leave(queue);
    return status;
}

void command_end(struct request *request) {
    struct queue *queue = request->stream->queue;
    queue_unlock(queue);
    channel_notify(queue->channel, request->appended.urgent || request->holds_channel);
    if (request->holds_channel)
        queue_leave(queue);
}

kiln_status command_mark_written(struct stream *stream, const kiln_buffer *buffer,
                                 kiln_plugin_place *out_place) {
    const struct access access = {buffer->allocation, true};
    struct request request = {stream, &access, 1, COMMAND_MARK};
    TRY(command_begin(&request));
    if (out_place)
        *out_place = buffer_place(buffer, 0);
    request.appended.urgent = true;
    command_end(&request);
    return KILN_OK;
}
