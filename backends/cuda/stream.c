/* Streams and their timelines.
 *
 * The last batch of a stream has ended when the stream is idle, which needs no event. A batch gets
 * a marker (an event) only once something is to follow it while it may still be running. So a
 * launch and a wait cost two driver calls, as they do by hand. */
#include "backend.h"

#include <stdlib.h>

/* ---- The timeline. The stream's lock is held, and the context bound. ---- */

static struct marker *marker_at(kiln_plugin_stream *stream, size_t position) {
    return &stream->markers[(stream->first_marker + position) % MARKER_SLOTS];
}

/* The position of the first marker at or past `value`, or `marker_count`. */
static size_t find_marker(kiln_plugin_stream *stream, uint64_t value) {
    size_t position = 0;
    while (position < stream->marker_count && marker_at(stream, position)->value < value)
        position++;
    return position;
}

/* Asks the driver, once, whether the timeline has reached `value`, and advances it if so. */
static CUresult query(kiln_plugin_stream *stream, uint64_t value) {
    if (value <= stream->completed)
        return CUDA_SUCCESS;
    const size_t position = find_marker(stream, value);
    const bool is_marked = position < stream->marker_count;
    const CUresult result = is_marked ? DRIVER(cuEventQuery)(marker_at(stream, position)->event)
                                      : DRIVER(cuStreamQuery)(stream->handle);
    if (result != CUDA_SUCCESS)
        return result;
    const size_t passed = position + is_marked;
    stream->completed = is_marked ? marker_at(stream, position)->value : stream->submitted;
    stream->marker_count -= passed;
    /* An empty ring starts over, where its events are already made. */
    stream->first_marker =
        stream->marker_count ? (stream->first_marker + passed) % MARKER_SLOTS : 0;
    return CUDA_SUCCESS;
}

/* Advances the timeline as far as it has come, by bisection. */
static CUresult catch_up(kiln_plugin_stream *stream) {
    CUresult result = query(stream, stream->submitted);
    size_t unknown = stream->marker_count;
    while (unknown && (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY)) {
        const size_t middle = unknown / 2;
        result = query(stream, marker_at(stream, middle)->value);
        unknown = result == CUDA_SUCCESS ? unknown - middle - 1 : middle;
    }
    return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

/* Makes sure that the last batch has a marker, unless it is known to have ended. */
static CUresult mark(kiln_plugin_stream *stream) {
    CUresult result = stream->marker_count == MARKER_SLOTS ? catch_up(stream) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS || stream->completed == stream->submitted ||
        (stream->marker_count &&
         marker_at(stream, stream->marker_count - 1)->value == stream->submitted))
        return result;
    /* With no room left the newest marker moves, and its batch is seen to end with this one. */
    const size_t position = stream->marker_count - (stream->marker_count == MARKER_SLOTS);
    struct marker *marker = marker_at(stream, position);
    if (!marker->event)
        result = DRIVER(cuEventCreate)(&marker->event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuEventRecord)(marker->event, stream->handle);
    if (result == CUDA_SUCCESS) {
        marker->value = stream->submitted;
        stream->marker_count = position + 1;
    }
    return result;
}

/* ---- Streams ---- */

kiln_status kiln_cuda_create_stream(kiln_plugin_device *device, kiln_plugin_stream **out_stream,
                                    kiln_plugin_error *error) {
    kiln_plugin_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return kiln_kit_no_memory(error);
    BIND_CONTEXT(device);
    const CUresult result = DRIVER(cuStreamCreate)(&stream->handle, CU_STREAM_NON_BLOCKING);
    if (result != CUDA_SUCCESS) {
        free(stream);
        return kiln_cuda_check(result, "creating a stream", error);
    }
    pthread_mutex_init(&stream->lock, NULL);
    stream->next = device->streams;
    device->streams = stream;
    *out_stream = stream;
    return KILN_OK;
}

void kiln_cuda_destroy_stream(kiln_plugin_device *device, kiln_plugin_stream *stream) {
    BIND_CONTEXT(device);
    kiln_plugin_stream **link = &device->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    kiln_cuda_drop_chains(&stream->chains);
    for (size_t i = 0; i < MARKER_SLOTS; i++)
        if (stream->markers[i].event)
            DRIVER(cuEventDestroy_v2)(stream->markers[i].event);
    DRIVER(cuStreamDestroy_v2)(stream->handle);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

static CUresult mark_now(kiln_plugin_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    const CUresult result = mark(stream);
    pthread_mutex_unlock(&stream->lock);
    return result;
}

static CUresult wait_for_stream(CUstream waiter, kiln_plugin_stream *other, uint64_t value) {
    pthread_mutex_lock(&other->lock);
    CUresult result = CUDA_SUCCESS;
    if (value > other->completed && find_marker(other, value) == other->marker_count)
        result = mark(other);
    if (result == CUDA_SUCCESS && value > other->completed)
        result = DRIVER(cuStreamWaitEvent)(waiter,
                                           marker_at(other, find_marker(other, value))->event, 0);
    pthread_mutex_unlock(&other->lock);
    return result;
}

/* Starts a command that is not a launch. */
static CUresult start_command(CUstream stream, const kiln_command *command) {
    switch (command->kind) {
    case KILN_COMMAND_COPY:
        return DRIVER(cuMemcpyAsync)(address_of(command->copy.to), address_of(command->copy.from),
                                     command->copy.bytes, stream);
    case KILN_COMMAND_FILL:
        return DRIVER(cuMemsetD32Async)(address_of(command->fill.to), command->fill.word,
                                        command->fill.bytes / 4, stream);
    case KILN_COMMAND_WAIT:
        return wait_for_stream(stream, command->wait.stream, command->wait.value);
    case KILN_COMMAND_TIMESTAMP:
        command->timestamp.timer->ns = 0;
        return DRIVER(cuEventRecord)(command->timestamp.timer->event, stream);
    case KILN_COMMAND_GRAPH: return DRIVER(cuGraphLaunch)(command->graph.graph->executable, stream);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

kiln_status kiln_cuda_submit(kiln_plugin_device *device, kiln_plugin_stream *stream,
                             const kiln_command *commands, size_t count, size_t stride,
                             uint64_t value, kiln_plugin_error *error) {
    BIND_CONTEXT(device);
    CUresult result = count ? mark_now(stream) : CUDA_SUCCESS;
    const char *action = "submitting work";
    for (size_t i = 0; i < count && result == CUDA_SUCCESS;) {
        const kiln_command *command = kiln_command_at(commands, stride, i);
        size_t launches = 0;
        while (i + launches < count &&
               kiln_command_at(command, stride, launches)->kind == KILN_COMMAND_LAUNCH)
            launches++;
        action = launches ? "launching a kernel" : "submitting work";
        result = launches ? kiln_cuda_launch_run(device, stream, command, launches, stride)
                          : start_command(stream->handle, command);
        i += launches ? launches : 1;
    }
    if (result != CUDA_SUCCESS)
        return kiln_cuda_check(result, action, error);
    pthread_mutex_lock(&stream->lock);
    stream->submitted = value;
    if (stream->is_lent)
        mark(stream); /* if this fails, the batch is only seen to end later */
    pthread_mutex_unlock(&stream->lock);
    return KILN_OK;
}

/* A query fails only for an error that has stuck to the context. */
static kiln_status check_progress(CUresult result, kiln_plugin_error *error) {
    if (kiln_cuda_check(result, "work on the GPU", error) == KILN_OK)
        return KILN_OK;
    return error->status = KILN_ERROR_DEVICE_LOST;
}

kiln_status kiln_cuda_poll(kiln_plugin_device *device, kiln_plugin_stream *stream,
                           uint64_t *out_value, kiln_plugin_error *error) {
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&stream->lock);
    if (stream->completed != stream->submitted) {
        BIND_CONTEXT(device);
        result = catch_up(stream);
    }
    *out_value = stream->completed;
    pthread_mutex_unlock(&stream->lock);
    return check_progress(result, error);
}

/* It polls: the driver's own waits have no timeout, spin for ever, and cover later batches too. */
kiln_status kiln_cuda_wait(kiln_plugin_device *device, kiln_plugin_stream *stream, uint64_t value,
                           uint64_t timeout_ns, kiln_plugin_error *error) {
    BIND_CONTEXT(device);
    const uint64_t start = kiln_kit_now_ns();
    do {
        pthread_mutex_lock(&stream->lock);
        const CUresult result = query(stream, value);
        pthread_mutex_unlock(&stream->lock);
        if (result != CUDA_ERROR_NOT_READY)
            return check_progress(result, error);
    } while (kiln_kit_pause(start, timeout_ns));
    return kiln_kit_fail(error, KILN_ERROR_TIMEOUT, 0, "the work has not ended yet");
}

kiln_status kiln_cuda_native_handle(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                    kiln_native_kind kind, uint64_t *out_handle,
                                    kiln_plugin_error *error) {
    if (kind == KILN_NATIVE_DEVICE || kind == KILN_NATIVE_CONTEXT) {
        *out_handle =
            kind == KILN_NATIVE_DEVICE ? (uint64_t)device->handle : (uintptr_t)device->context;
        return KILN_OK;
    }
    if (kind != KILN_NATIVE_STREAM)
        return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0,
                             "CUDA's native handles are a device, a context and a stream");
    BIND_CONTEXT(device);
    stream->is_lent = true;
    *out_handle = (uintptr_t)stream->handle;
    return kiln_cuda_check(mark_now(stream), "lending the stream", error);
}
