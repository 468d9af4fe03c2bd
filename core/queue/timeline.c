#include "queue/timeline.h"

#include "base/trace.h"
#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>

struct span {
    struct span *next;
    struct ticket ticket;
    kiln_plugin_timer *start, *end;
    uint64_t submitted_ns, bytes;
    const char *category;
    char name[96];
};

struct timeline {
    struct span *first, **end; /* in the order of submission */
    struct span *spare;
    bool aligned;
    /* From the device's clock to the host's. The first span is taken to start as it is submitted,
     * and the rest keep their distance from it. */
    uint64_t offset_ns;
};

kiln_status timeline_create(struct timeline **out_timeline) {
    bool tracing = false;
    TRY(trace_start(&tracing));
    if (!tracing)
        return KILN_OK;
    struct timeline *timeline = *out_timeline = calloc(1, sizeof *timeline);
    if (!timeline)
        return error_no_host_memory();
    timeline->end = &timeline->first;
    return KILN_OK;
}

static void describe(struct span *span, const kiln_command *command, const char *label) {
    const bool is_copy = command->kind == KILN_COMMAND_COPY,
               is_fill = command->kind == KILN_COMMAND_FILL;
    span->category = is_copy || is_fill ? "transfer" : "kernel";
    span->bytes = is_copy ? command->copy.bytes : is_fill ? command->fill.bytes : 0;
    snprintf(span->name, sizeof span->name, "%s", label ? label : is_fill ? "fill" : "copy");
    span->submitted_ns = clock_ns();
}

static void write_span(const struct span *span, uint64_t start_ns, uint64_t end_ns) {
    struct stream *stream = span->ticket.stream;
    if (!stream->track)
        stream->track = trace_track(queue_name(stream->queue), "stream", stream->index);
    trace_span(stream->track, span->category, span->name, start_ns, end_ns, span->bytes);
}

/* With no clock on the device, the host waits for each command. */
static kiln_status submit_and_wait(struct span *span, const kiln_command *commands, size_t count) {
    struct stream *stream = span->ticket.stream;
    struct queue *queue = stream->queue;
    TRY(QUEUE_CALL(queue, submit, stream->handle, commands, count, sizeof *commands,
                   span->ticket.value));
    if (QUEUE_CALL(queue, wait, stream->handle, span->ticket.value, KILN_FOREVER) == KILN_OK)
        write_span(span, span->submitted_ns, clock_ns());
    return KILN_OK;
}

/* Makes sure that the first spare span is there, with its timers. */
static kiln_status prepare_spare(struct queue *queue) {
    struct timeline *timeline = queue->timeline;
    if (!timeline->spare)
        timeline->spare = calloc(1, sizeof *timeline->spare);
    if (!timeline->spare)
        return error_no_host_memory();
    if (!timeline->spare->start)
        TRY(QUEUE_CALL(queue, create_timer, &timeline->spare->start));
    if (!timeline->spare->end)
        TRY(QUEUE_CALL(queue, create_timer, &timeline->spare->end));
    return KILN_OK;
}

kiln_status timeline_submit(struct stream *stream, const kiln_command *commands, size_t count,
                            const char *label, uint64_t value) {
    struct queue *queue = stream->queue;
    struct timeline *timeline = queue->timeline;
    if (commands->kind == KILN_COMMAND_WAIT || commands->kind == KILN_COMMAND_TIMESTAMP)
        return QUEUE_CALL(queue, submit, stream->handle, commands, count, sizeof *commands, value);
    if (!queue_has_command(queue, KILN_COMMAND_TIMESTAMP) || prepare_spare(queue) != KILN_OK) {
        struct span span = {.ticket = {stream, value}};
        describe(&span, commands, label);
        return submit_and_wait(&span, commands, count);
    }
    struct span *span = timeline->spare;
    span->ticket = (struct ticket){stream, value};
    describe(span, commands, label);
    kiln_command timed[] = {
        {.kind = KILN_COMMAND_TIMESTAMP, .timestamp = {span->start}},
        commands[0],
        {.kind = KILN_COMMAND_TIMESTAMP, .timestamp = {span->end}},
        commands[count - 1],
    };
    timed[1].flags |= KILN_COMMAND_FLAG_BARRIER;
    const kiln_status status =
        QUEUE_CALL(queue, submit, stream->handle, timed, count + 2, sizeof *timed, value);
    if (status != KILN_OK)
        span->category = NULL;
    timeline->spare = span->next;
    span->next = NULL;
    *timeline->end = span;
    timeline->end = &span->next;
    return status;
}

static kiln_status read_span(struct queue *queue, const struct span *span) {
    struct timeline *timeline = queue->timeline;
    uint64_t start_ns = 0, end_ns = 0;
    TRY(QUEUE_CALL(queue, read_timer, span->start, &start_ns));
    TRY(QUEUE_CALL(queue, read_timer, span->end, &end_ns));
    if (!timeline->aligned)
        timeline->offset_ns = span->submitted_ns - start_ns;
    timeline->aligned = true;
    write_span(span, start_ns + timeline->offset_ns, end_ns + timeline->offset_ns);
    return KILN_OK;
}

void timeline_collect(struct queue *queue, bool idle) {
    struct timeline *timeline = queue->timeline;
    while (timeline->first) {
        struct span *span = timeline->first;
        struct stream *stream = span->ticket.stream;
        if (!idle && stream->done < span->ticket.value &&
            (stream_observe(stream) != KILN_OK || stream->done < span->ticket.value))
            return;
        if (span->category && read_span(queue, span) == KILN_ERROR_DEVICE_LOST)
            return;
        timeline->first = span->next;
        if (!timeline->first)
            timeline->end = &timeline->first;
        span->next = timeline->spare;
        timeline->spare = span;
    }
}
