/* Taking streams into use, and appending commands to them in the right order. */
#include "queue/queue.h"

#include "base/util.h"

#include <stdlib.h>

/* A stream has at most twice this many commands unfinished, so a producer that never syncs waits.
 */
enum { CHECKPOINT_COMMANDS = 8192 };

static kiln_status add_stream(struct queue *queue, struct stream **out_stream) {
    struct stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return error_no_host_memory();
    stream->queue = queue;
    stream->index = queue->stream_count;
    pthread_mutex_init(&stream->poll_lock, NULL);
    queue->streams[stream->index] = stream;
    queue->stream_count++;
    *out_stream = stream;
    return KILN_OK;
}

/* The released stream whose work is oldest, or NULL. */
static struct ticket oldest_released(struct queue *queue) {
    struct ticket oldest = {0};
    queue_lock(queue);
    for (uint32_t i = 0; i < queue->stream_count; i++) {
        struct stream *stream = queue->streams[i];
        if (stream->holders == 0 && (!oldest.stream || stream->last < oldest.value))
            oldest = (struct ticket){stream, stream->last};
    }
    queue_unlock(queue);
    return oldest;
}

/* Finds an idle stream that nobody holds. A few busy ones are left to finish; past that, streams
 * from short-lived threads would pile up, so the oldest is waited for. */
static kiln_status find_stream(struct queue *queue, struct stream **out_stream) {
    enum { MAX_BUSY_RELEASED = 8 };
    const struct ticket oldest = oldest_released(queue);
    if (oldest.stream) {
        TRY(queue_observe(queue));
        uint32_t released = 0;
        queue_lock(queue);
        for (uint32_t i = 0; i < queue->stream_count; i++)
            released += queue->streams[i]->holders == 0;
        queue_unlock(queue);
        *out_stream = oldest.stream;
        if (oldest.stream->done >= oldest.value || released >= MAX_BUSY_RELEASED ||
            queue->stream_count == MAX_STREAMS) {
            TRY(ticket_wait(oldest, KILN_FOREVER));
            return queue_observe(queue); /* so that no failure reaches it after this */
        }
    }
    if (queue->stream_count == MAX_STREAMS)
        return error_set(KILN_ERROR_OUT_OF_MEMORY,
                         "%s has %d streams, which is the limit; release "
                         "clients and events that are no longer needed",
                         queue_name(queue), MAX_STREAMS);
    return add_stream(queue, out_stream);
}

static kiln_status equip(struct stream *stream) {
    if (stream->handle)
        return KILN_OK;
    struct batch *filling = malloc(sizeof *filling), *sending = malloc(sizeof *sending);
    kiln_plugin_stream *handle = NULL;
    const kiln_status status = filling && sending
                                   ? QUEUE_CALL(stream->queue, create_stream, &handle)
                                   : error_no_host_memory();
    if (status != KILN_OK) {
        free(filling);
        free(sending);
        return status;
    }
    filling->count = filling->sent = filling->payload_bytes = 0;
    sending->count = sending->sent = sending->payload_bytes = 0;
    pthread_mutex_lock(&stream->poll_lock);
    queue_lock(stream->queue);
    stream->handle = handle;
    stream->filling = filling;
    stream->sending = sending;
    queue_unlock(stream->queue);
    pthread_mutex_unlock(&stream->poll_lock);
    return KILN_OK;
}

void stream_strip(struct stream *stream) {
    struct queue *queue = stream->queue;
    pthread_mutex_lock(&stream->poll_lock);
    queue_lock(queue);
    kiln_plugin_stream *handle = stream->handle;
    struct batch *filling = stream->filling, *sending = stream->sending;
    stream->handle = NULL;
    stream->filling = stream->sending = NULL;
    queue_unlock(queue);
    pthread_mutex_unlock(&stream->poll_lock);
    if (handle)
        queue->slots->destroy_stream(queue->device, handle);
    free(filling);
    free(sending);
}

/* What the last holder's failed work wrote stays bad, but the next holder starts afresh. */
static kiln_status shelve_failure(struct stream *stream) {
    struct failure *past = malloc(sizeof *past);
    if (!past)
        return error_no_host_memory();
    queue_lock(stream->queue);
    *past = stream->failure;
    past->to = stream->last;
    stream->failure.older = past;
    queue_unlock(stream->queue);
    /* A sync covers the stream's last command, which must not be one of the failed. */
    TRY(stream_put(stream, &(kiln_command){.kind = COMMAND_MARK}, (struct ticket){0}, NULL));
    return stream_clear_failure(stream);
}

static kiln_status take(struct queue *queue, struct stream **out_stream) {
    struct stream *stream = NULL;
    TRY(find_stream(queue, &stream));
    TRY(equip(stream));
    queue_lock(queue);
    const bool failed = stream->failure.status != KILN_OK;
    queue_unlock(queue);
    if (failed)
        TRY(shelve_failure(stream));
    stream_retain(stream);
    *out_stream = stream;
    return KILN_OK;
}

kiln_status stream_acquire(struct queue *queue, struct stream **out_stream) {
    TRY(queue_enter(queue));
    const kiln_status status = take(queue, out_stream);
    queue_leave(queue);
    return status;
}

void stream_retain(struct stream *stream) {
    queue_lock(stream->queue);
    stream->holders++;
    queue_unlock(stream->queue);
}

void stream_release(struct stream *stream) {
    queue_lock(stream->queue);
    stream->holders--;
    queue_unlock(stream->queue);
}

bool stream_has_room(const struct stream *stream, size_t payload_bytes) {
    return stream->filling->count < BATCH_COMMANDS &&
           stream->filling->payload_bytes + payload_bytes <= BATCH_PAYLOAD_BYTES &&
           stream->since_checkpoint < CHECKPOINT_COMMANDS;
}

struct appended stream_append(struct stream *stream, uint32_t kind, size_t payload_bytes) {
    struct queue *queue = stream->queue;
    struct batch *batch = stream->filling;
    if (batch->count == 0) {
        stream->next_dirty = queue->dirty;
        queue->dirty = stream;
    }
    const struct appended appended = {
        .command = &batch->commands[batch->count],
        .note = &batch->notes[batch->count],
        .payload = batch->payload + batch->payload_bytes,
        .urgent = stream->done == stream->last,
    };
    batch->count++;
    batch->payload_bytes += round_up(payload_bytes, 16);
    stream->since_checkpoint++;
    stream->last = ++queue->last;
    *appended.command = (kiln_command){.kind = kind, .reserved = {0}};
    *appended.note = (struct note){.value = stream->last};
    const bool is_work =
        kind != COMMAND_MARK && kind != KILN_COMMAND_WAIT && kind != KILN_COMMAND_TIMESTAMP;
    if (stream->needs_barrier && is_work) {
        appended.command->flags = KILN_COMMAND_FLAG_BARRIER;
        stream->barrier = stream->last;
        stream->needs_barrier = false;
    }
    return appended;
}

/* Ends the batch at the first command with at least `value`, if that is still to be sent. */
static void end_batch_at(struct stream *stream, uint64_t value) {
    struct batch *batch = stream->filling;
    if (!batch || !batch->count)
        return;
    size_t low = 0, high = batch->count - 1;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (batch->notes[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    batch->notes[low].ends_batch = true;
}

static bool wait_for_class(struct stream *stream, uint32_t class, uint64_t value) {
    const struct queue *queue = stream->queue;
    for (uint32_t i = class; i < queue->stream_count; i += STREAM_CLASSES) {
        struct stream *other = queue->streams[i];
        const uint64_t target = min_u64(value, other->last);
        if (other == stream || other->done >= target || stream->ordered_after[class] >= target)
            continue;
        if (!stream_has_room(stream, 0))
            return false;
        end_batch_at(other, target);
        const struct appended wait = stream_append(stream, KILN_COMMAND_WAIT, 0);
        wait.command->wait.stream = other->handle;
        wait.command->wait.value = target;
        wait.note->awaited = other;
    }
    return true;
}

bool stream_order_after(struct stream *stream, struct uses uses) {
    const uint32_t own_class = stream->index % STREAM_CLASSES;
    for (uint64_t classes = uses.classes; classes; classes &= classes - 1) {
        const uint32_t class = (uint32_t)__builtin_ctzll(classes);
        if (class == own_class && uses.value >= stream->barrier)
            stream->needs_barrier = true;
        const bool alone = class == own_class && stream->queue->stream_count <= STREAM_CLASSES;
        if (alone || uses.value <= stream->ordered_after[class])
            continue;
        if (!wait_for_class(stream, class, uses.value))
            return false;
        stream->ordered_after[class] = uses.value;
        stream->needs_barrier = true;
    }
    return true;
}

bool stream_depend_on(struct stream *stream, struct ticket ticket) {
    return !ticket.stream ||
           (stream_order_after(stream, uses_of(ticket)) && stream_follow(stream, ticket));
}

kiln_status stream_make_room(struct stream *stream) {
    struct queue *queue = stream->queue;
    TRY(queue_flush(queue));
    struct ticket behind = {0};
    queue_lock(queue);
    if (stream->since_checkpoint >= CHECKPOINT_COMMANDS) {
        behind = (struct ticket){stream, stream->checkpoint};
        stream->checkpoint = stream->last;
        stream->since_checkpoint = 0;
    }
    queue_unlock(queue);
    TRY(ticket_wait(behind, KILN_FOREVER));
    return queue_reserve_edge(queue);
}

kiln_status stream_put(struct stream *stream, const kiln_command *command, struct ticket after,
                       struct ticket *out_ticket) {
    struct queue *queue = stream->queue;
    queue_lock(queue);
    while (!stream_depend_on(stream, after) || !stream_has_room(stream, 0)) {
        queue_unlock(queue);
        TRY(stream_make_room(stream));
        queue_lock(queue);
    }
    /* What it touches is not tracked, so it goes between barriers. */
    stream->needs_barrier = true;
    const struct appended appended = stream_append(stream, command->kind, 0);
    stream->needs_barrier = true;
    memcpy(appended.command->reserved, command->reserved, sizeof command->reserved);
    if (out_ticket)
        *out_ticket = (struct ticket){stream, stream->last};
    queue_unlock(queue);
    channel_notify(queue->channel, appended.urgent);
    return KILN_OK;
}

struct ticket stream_ticket(struct stream *stream) {
    queue_lock(stream->queue);
    const struct ticket ticket = {stream, stream->last};
    end_batch_at(stream, ticket.value);
    queue_unlock(stream->queue);
    return ticket;
}
