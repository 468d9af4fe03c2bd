/* Opening a device, losing it, and destroying things once it no longer uses them. */
#include "queue/queue.h"

#include "base/log.h"
#include "base/util.h"
#include "queue/timeline.h"

#include <stdio.h>
#include <stdlib.h>

static void pump(void *context) {
    queue_send(context);
    queue_reap(context);
}

static void let_work_end(void *context) {
    struct queue *queue = context;
    for (uint32_t i = 0; i < queue->stream_count && !queue->lost; i++) {
        struct stream *stream = queue->streams[i];
        if (stream->submitted > stream->done &&
            QUEUE_CALL(queue, wait, stream->handle, stream->submitted, PROCESS_EXIT_PATIENCE_NS) !=
                KILN_OK)
            return;
    }
    if (queue->timeline && !queue->lost)
        timeline_collect(queue, true);
}

kiln_status queue_init(struct queue *queue, struct channel *channel,
                       explain_fault_fn *explain_fault) {
    queue->channel = channel;
    queue->entry = channel->device;
    queue->slots = &queue->entry->backend->slots;
    queue->explain_fault = explain_fault;
    TRY(timeline_create(&queue->timeline));
    kiln_plugin_error error = {0};
    const kiln_status status =
        queue->slots->open_device(queue->entry->public_info.id.index, &queue->device, &error);
    if (status != KILN_OK) {
        free(queue->timeline);
        return error_from_plugin(status, queue_name(queue), &error);
    }
    channel->pump = (struct pump){pump, let_work_end, queue};
    return KILN_OK;
}

void queue_finish(struct queue *queue) {
    queue->channel->pump = (struct pump){0};
    for (uint32_t i = 0; i < queue->stream_count; i++) {
        stream_strip(queue->streams[i]);
        free(queue->streams[i]);
    }
    queue->slots->close_device(queue->device);
    free(queue->timeline);
}

kiln_status queue_report_lost(const struct queue *queue) {
    return error_set(KILN_ERROR_DEVICE_LOST, "the device is lost, until the process restarts: %s",
                     queue->lost_message);
}

void queue_lose(struct queue *queue, const char *reason) {
    queue_lock(queue);
    const bool first = !queue->lost;
    if (first)
        snprintf(queue->lost_message, sizeof queue->lost_message, "%s", reason);
    queue->lost = true;
    queue_unlock(queue);
    if (first)
        log_message(KILN_LOG_ERROR, "the device is lost: %s", queue->lost_message);
}

kiln_status queue_slot_result(struct queue *queue, kiln_status status,
                              const kiln_plugin_error *error) {
    if (status == KILN_OK)
        return KILN_OK;
    status = error_from_plugin(status, queue_name(queue), error);
    if (status != KILN_ERROR_DEVICE_LOST)
        return status;
    queue_lose(queue, error_message());
    return queue_report_lost(queue);
}

kiln_status queue_enter(struct queue *queue) {
    TRY(queue_check(queue));
    return channel_enter(queue->channel);
}

void queue_retire(struct queue *queue, struct retired *retired) {
    retired->next = queue->retired;
    queue->retired = retired;
    queue->has_retired = true;
}

void queue_reap(struct queue *queue) {
    if (queue->timeline && !queue->lost)
        timeline_collect(queue, false);
    /* A program that never waits would otherwise keep thousands of graphs, or of others' buffers.
     */
    if (queue->has_retired && queue_observe(queue) != KILN_OK)
        return;
    while (queue->has_retired && !queue->lost) {
        struct retired *ended = NULL;
        queue_lock(queue);
        for (struct retired **place = &queue->retired; *place;) {
            struct retired *retired = *place;
            if (uses_ended(queue, retired->uses)) {
                *place = retired->next;
                retired->next = ended;
                ended = retired;
            } else {
                place = &retired->next;
            }
        }
        queue->has_retired = queue->retired != NULL;
        queue_unlock(queue);
        if (!ended)
            return;
        while (ended) { /* destroying one may retire more */
            struct retired *next = ended->next;
            ended->destroy(ended);
            ended = next;
        }
    }
}

static bool is_idle(const struct queue *queue) {
    for (uint32_t i = 0; i < queue->stream_count; i++)
        if (queue->streams[i]->done < queue->streams[i]->last)
            return false;
    return true;
}

kiln_status queue_cleanup(struct queue *queue) {
    struct uses uses = {0};
    queue_lock(queue);
    for (const struct retired *retired = queue->retired; retired; retired = retired->next)
        uses_add(&uses, retired->uses);
    queue_unlock(queue);
    TRY(uses_wait(queue, uses));
    TRY(queue_observe(queue));
    queue_reap(queue);
    for (uint32_t i = 0; i < queue->stream_count; i++) {
        struct stream *stream = queue->streams[i];
        stream_drop_fault_pages(stream);
        queue_lock(queue);
        /* Only when all is idle: another stream's unfinished work may wait for this one. */
        const bool unused = stream->holders == 0 && is_idle(queue);
        queue_unlock(queue);
        if (unused)
            stream_strip(stream);
    }
    return KILN_OK;
}
