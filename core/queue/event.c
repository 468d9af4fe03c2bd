/* Events and their callbacks. A stream with callbacks pending has a watcher thread, which ends with
 * the last of them. */
#include "queue/event.h"

#include <stdlib.h>

/* How late a callback may be, when it is added for an event older than the one being waited for. */
#define WATCH_SLICE_NS ((uint64_t)20 * 1000 * 1000)

/* A stream's watches form a ring in the order of their events, and it points to the last. */
struct watch {
    struct watch *next;
    kiln_event *event;
    kiln_event_fn *callback;
    void *context;
};

kiln_status event_create(struct stream *stream, kiln_event **out_event) {
    kiln_event *event = *out_event = calloc(1, sizeof *event);
    if (!event)
        return error_no_host_memory();
    event->references = 1;
    event->ticket.stream = stream;
    pthread_mutex_init(&event->lock, NULL);
    stream_retain(stream);
    return KILN_OK;
}

kiln_event *kiln_event_retain(kiln_event *event) {
    if (event)
        references_add(&event->references);
    return event;
}

void kiln_event_release(kiln_event *event) {
    if (!event || !references_drop(&event->references))
        return;
    stream_release(event->ticket.stream);
    free(event);
}

static kiln_status await(kiln_event *event, uint64_t timeout_ns) {
    const kiln_status status = ticket_result(event->ticket, timeout_ns);
    const bool arrived = event->ticket.stream->done >= event->ticket.value;
    if (event->finish && (arrived || status == KILN_ERROR_DEVICE_LOST)) {
        pthread_mutex_lock(&event->lock);
        if (!event->finished)
            event->finish(event->context, arrived);
        event->finished = true;
        pthread_mutex_unlock(&event->lock);
    }
    return status;
}

kiln_status kiln_event_wait(kiln_event *event, uint64_t timeout_ns) {
    REQUIRE(event);
    TRY(channel_check(event->ticket.stream->queue->channel));
    return await(event, timeout_ns);
}

kiln_status kiln_event_poll(kiln_event *event, bool *out_done) {
    REQUIRE(out_done);
    *out_done = false;
    REQUIRE(event);
    TRY(channel_check(event->ticket.stream->queue->channel));
    const kiln_status status = await(event, 0);
    *out_done = status != KILN_ERROR_TIMEOUT;
    return *out_done ? status : KILN_OK;
}

static void insert_watch(struct stream *stream, struct watch *watch) {
    const uint64_t value = watch->event->ticket.value;
    struct watch *before = stream->watches;
    if (!before || before->event->ticket.value <= value)
        stream->watches = watch;
    else
        while (before->next->event->ticket.value <= value)
            before = before->next;
    watch->next = before ? before->next : watch;
    if (before)
        before->next = watch;
}

/* Takes the first watch out. With none left, the watcher ends. */
static struct watch *next_watch(struct stream *stream) {
    queue_lock(stream->queue);
    struct watch *first = stream->watches ? stream->watches->next : NULL;
    if (first == stream->watches)
        stream->watches = NULL;
    else
        stream->watches->next = first->next;
    stream->has_watcher = first != NULL;
    queue_unlock(stream->queue);
    return first;
}

/* Waits for the first watch's event, looking again now and then at which is first. */
static void await_first(struct stream *stream) {
    struct ticket ticket;
    do {
        queue_lock(stream->queue);
        ticket = stream->watches ? stream->watches->next->event->ticket : (struct ticket){0};
        queue_unlock(stream->queue);
    } while (ticket_wait(ticket, WATCH_SLICE_NS) == KILN_ERROR_TIMEOUT);
}

static void *run_watches(void *argument) {
    struct stream *stream = argument;
    for (;;) {
        await_first(stream);
        struct watch *watch = process_running() ? next_watch(stream) : NULL;
        if (!watch)
            return NULL;
        const kiln_status status = await(watch->event, KILN_FOREVER);
        if (watch->callback && process_running())
            watch->callback(watch->context, status);
        kiln_event_release(watch->event);
        free(watch);
    }
}

kiln_status event_watch(kiln_event *event, kiln_event_fn *callback, void *context) {
    struct stream *stream = event->ticket.stream;
    struct queue *queue = stream->queue;
    /* The watcher may not use a direct channel, so the work is sent from here. */
    if (queue->channel->kind == KILN_CHANNEL_DIRECT && !queue->lost)
        TRY(queue_flush(queue));
    struct watch *watch = malloc(sizeof *watch);
    if (!watch)
        return error_no_host_memory();
    *watch = (struct watch){.event = event, .callback = callback, .context = context};
    queue_lock(queue);
    const kiln_status status =
        stream->has_watcher ? KILN_OK : process_start_thread("kiln-events", run_watches, stream);
    if (status == KILN_OK) {
        stream->has_watcher = true;
        kiln_event_retain(event);
        insert_watch(stream, watch);
    }
    queue_unlock(queue);
    if (status != KILN_OK)
        free(watch);
    return status;
}

kiln_status kiln_event_on_complete(kiln_event *event, kiln_event_fn *callback, void *context) {
    REQUIRE(event);
    REQUIRE(callback);
    TRY(channel_check(event->ticket.stream->queue->channel));
    return event_watch(event, callback, context);
}
