/* Late failures, and how they spread. A command that uses what another stream wrote leaves an edge.
 * When work turns out to have failed, one pass over the edges, which are in the order of their
 * commands, reaches everything that depends on it. */
#include "queue/queue.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>

const struct failure *ticket_failure(struct ticket ticket) {
    const struct failure *failure = &ticket.stream->failure;
    if (failure->status != KILN_OK && failure->from <= ticket.value)
        return failure;
    for (failure = failure->older; failure && ticket.value <= failure->to; failure = failure->older)
        if (failure->from <= ticket.value)
            return failure;
    return NULL;
}

static void mark(struct stream *stream, uint64_t from, kiln_status status, const char *message) {
    struct failure *failure = &stream->failure;
    if (failure->status != KILN_OK && failure->from <= from)
        return;
    failure->status = status;
    failure->from = from;
    snprintf(failure->message, sizeof failure->message, "%s", message);
}

void stream_fail(struct stream *stream, uint64_t from, kiln_status status, const char *message) {
    const struct queue *queue = stream->queue;
    mark(stream, from, status, message);
    for (size_t i = 0; i < queue->edge_count; i++) {
        const struct edge *edge = &queue->edges[i];
        const struct failure *cause = ticket_failure(edge->from);
        if (cause)
            mark(edge->to, edge->at, cause->status, cause->message);
    }
}

bool stream_follow(struct stream *stream, struct ticket ticket) {
    struct queue *queue = stream->queue;
    struct stream *from = ticket.stream;
    if (from == stream && !stream->failure.older)
        return true;
    const uint64_t at = queue->last + 1;
    const struct failure *cause = ticket_failure(ticket);
    if (cause) {
        mark(stream, at, cause->status, cause->message);
        return true;
    }
    struct ticket *followed = &stream->followed[from->index % STREAM_CLASSES];
    if (from == stream || (from->done >= ticket.value && !from->open_edges) ||
        (followed->stream == from && followed->value >= ticket.value))
        return true;
    if (queue->edge_count == queue->edge_capacity)
        return false;
    queue->edges[queue->edge_count++] = (struct edge){ticket, stream, at};
    stream->open_edges++;
    *followed = ticket;
    return true;
}

void queue_prune_edges(struct queue *queue) {
    for (size_t i = 0; i < queue->edge_count; i++)
        queue->edges[i].to->open_edges = 0;
    size_t kept = 0;
    for (size_t i = 0; i < queue->edge_count; i++) {
        const struct edge edge = queue->edges[i];
        if (edge.from.stream->done < edge.from.value || edge.from.stream->open_edges) {
            queue->edges[kept++] = edge;
            edge.to->open_edges++;
        }
    }
    queue->edge_count = kept;
}

kiln_status queue_reserve_edge(struct queue *queue) {
    queue_lock(queue);
    const bool full = queue->edge_count == queue->edge_capacity;
    queue_unlock(queue);
    if (!full)
        return KILN_OK;
    TRY(queue_observe(queue));
    kiln_status status = KILN_OK;
    queue_lock(queue);
    if (queue->edge_count >= queue->edge_capacity / 2) {
        const size_t capacity = max_u64(queue->edge_capacity * 2, 256);
        struct edge *edges = realloc(queue->edges, capacity * sizeof *edges);
        if (edges) {
            queue->edges = edges;
            queue->edge_capacity = capacity;
        } else {
            status = error_no_host_memory();
        }
    }
    queue_unlock(queue);
    return status;
}

kiln_status stream_fail_from_now(struct stream *stream, kiln_status status) {
    char message[FAILURE_MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", error_message());
    queue_lock(stream->queue);
    stream_fail(stream, stream->queue->last + 1, status, message);
    queue_unlock(stream->queue);
    /* A sync covers the stream's last command, so there must be one. */
    TRY(stream_put(stream, &(kiln_command){.kind = COMMAND_MARK}, (struct ticket){0}, NULL));
    return error_set(status, "%s", message);
}

kiln_status stream_clear_failure(struct stream *stream) {
    struct queue *queue = stream->queue;
    const struct ticket ticket = stream_ticket(stream);
    TRY(ticket_wait(ticket, KILN_FOREVER));
    TRY(queue_observe(queue));
    queue_lock(queue);
    const bool failed = stream->failure.status != KILN_OK && stream->failure.from <= ticket.value;
    queue_unlock(queue);
    if (!failed)
        return KILN_OK;
    TRY(stream_reset_fault(stream));
    queue_lock(queue);
    stream_keep_failure_for_watches(stream);
    stream->failure.status = KILN_OK;
    queue_unlock(queue);
    return KILN_OK;
}
