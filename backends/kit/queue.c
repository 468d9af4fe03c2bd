/* The host queue: a list of copied batches, one thread that runs them, and a timeline a stream.
 * One lock guards it all, and is never held while a command runs. */
#include <kiln/kit/queue.h>
#include <kiln/kit/support.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { NS_A_SECOND = 1000000000 };

/* Ended batches are kept for reuse, so that a steady flow of submits allocates nothing. */
enum { SMALLEST_BATCH_BYTES = 4096, MOST_SPARE_BYTES = 1 << 20 };

struct batch {
    struct batch *next;
    struct timeline *timeline;
    uint64_t value;
    uint64_t reaches;       /* `value`, or that of an empty batch that came straight after */
    size_t count, capacity; /* of commands, and in bytes */
    kiln_plugin_error error;
    kiln_command commands[]; /* and then the launches' bindings and scalars */
};

struct batches {
    struct batch *first, *last;
};

/* What a kiln_plugin_stream of the kit points to. */
struct timeline {
    kiln_kit_queue *queue;
    uint64_t reached;
    struct batch *newest;  /* while it is unfinished */
    struct batches failed; /* not yet reported */
};

struct kiln_kit_queue {
    kiln_kit_queue_desc desc;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t submitted, ended;
    struct batches pending, spare;
    size_t spare_bytes;
    bool stopping;
};

static void append(struct batches *list, struct batch *batch) {
    batch->next = NULL;
    *(list->first ? &list->last->next : &list->first) = batch;
    list->last = batch;
}

static struct batch *take_first(struct batches *list) {
    struct batch *batch = list->first;
    if (batch)
        list->first = batch->next;
    return batch;
}

static void run_batch(const kiln_kit_queue_desc *desc, struct batch *batch) {
    batch->error.status = KILN_OK;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->commands[i].kind == KILN_COMMAND_WAIT)
            continue;
        kiln_plugin_error error;
        if (desc->run(desc->device, &batch->commands[i], &error) != KILN_OK &&
            batch->error.status == KILN_OK)
            batch->error = error;
    }
}

static void end_batch(struct batch *batch) {
    struct timeline *timeline = batch->timeline;
    timeline->reached = batch->reaches;
    if (timeline->newest == batch)
        timeline->newest = NULL;
    if (batch->error.status != KILN_OK) {
        append(&timeline->failed, batch);
    } else if (timeline->queue->spare_bytes + batch->capacity <= MOST_SPARE_BYTES) {
        timeline->queue->spare_bytes += batch->capacity;
        append(&timeline->queue->spare, batch);
    } else {
        free(batch);
    }
}

static void *run_queue(void *argument) {
    kiln_kit_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping) {
        struct batch *batch = take_first(&queue->pending);
        if (!batch) {
            pthread_cond_wait(&queue->submitted, &queue->lock);
            continue;
        }
        pthread_mutex_unlock(&queue->lock);
        run_batch(&queue->desc, batch);
        pthread_mutex_lock(&queue->lock);
        end_batch(batch);
        pthread_cond_broadcast(&queue->ended);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

kiln_status kiln_kit_queue_create(const kiln_kit_queue_desc *desc, kiln_kit_queue **out_queue,
                                  kiln_plugin_error *error) {
    *out_queue = NULL;
    kiln_kit_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return kiln_kit_no_memory(error);
    *queue = (kiln_kit_queue){
        .desc = *desc, .lock = PTHREAD_MUTEX_INITIALIZER, .submitted = PTHREAD_COND_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->ended, &monotonic);
    pthread_condattr_destroy(&monotonic);
    const kiln_status status =
        kiln_kit_start_thread(&queue->thread, "kiln-queue", run_queue, queue, error);
    if (status == KILN_OK)
        *out_queue = queue;
    else
        free(queue);
    return status;
}

void kiln_kit_queue_destroy(kiln_kit_queue *queue) {
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_signal(&queue->submitted);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    while (queue->spare.first)
        free(take_first(&queue->spare));
    free(queue);
}

kiln_status kiln_kit_queue_create_stream(kiln_kit_queue *queue, kiln_plugin_stream **out_stream,
                                         kiln_plugin_error *error) {
    struct timeline *timeline = calloc(1, sizeof *timeline);
    *out_stream = (kiln_plugin_stream *)timeline;
    if (!timeline)
        return kiln_kit_no_memory(error);
    timeline->queue = queue;
    return KILN_OK;
}

void kiln_kit_queue_destroy_stream(kiln_plugin_device *device, kiln_plugin_stream *stream) {
    (void)device;
    struct timeline *timeline = (struct timeline *)stream;
    while (timeline->failed.first)
        free(take_first(&timeline->failed));
    free(timeline);
}

static bool is_launch(const kiln_command *command) {
    return command->kind == KILN_COMMAND_LAUNCH || command->kind == KILN_COMMAND_LAUNCH_INDIRECT;
}

static size_t padded(size_t bytes) { return (bytes + 7) & ~(size_t)7; }

static const void *keep(char **next, const void *data, size_t bytes) {
    char *copy = *next;
    if (bytes > 0)
        memcpy(copy, data, bytes);
    *next += padded(bytes);
    return copy;
}

static struct batch *new_batch(kiln_kit_queue *queue, size_t bytes) {
    pthread_mutex_lock(&queue->lock);
    struct batch *batch = take_first(&queue->spare);
    queue->spare_bytes -= batch ? batch->capacity : 0;
    pthread_mutex_unlock(&queue->lock);
    if (batch && batch->capacity >= bytes)
        return batch;
    free(batch);
    const size_t capacity = bytes > SMALLEST_BATCH_BYTES ? bytes + bytes / 2 : SMALLEST_BATCH_BYTES;
    batch = malloc(capacity);
    if (batch)
        batch->capacity = capacity;
    return batch;
}

static struct batch *copy_batch(kiln_kit_queue *queue, const kiln_command *commands, size_t count,
                                size_t stride) {
    const kiln_kit_queue_desc *desc = &queue->desc;
    size_t bytes = sizeof(struct batch) + count * sizeof *commands;
    for (size_t i = 0; i < count; i++) {
        const kiln_command *command = kiln_command_at(commands, stride, i);
        if (!is_launch(command))
            continue;
        const kiln_kit_launch_size size = desc->measure(command->launch.kernel);
        bytes += size.binding_count * sizeof(kiln_plugin_place) + padded(size.scalar_bytes);
    }
    struct batch *batch = new_batch(queue, bytes);
    if (!batch)
        return NULL;
    batch->count = count;
    char *next = (char *)&batch->commands[count];
    for (size_t i = 0; i < count; i++) {
        kiln_command *copy = &batch->commands[i];
        *copy = *kiln_command_at(commands, stride, i);
        if (!is_launch(copy))
            continue;
        const kiln_kit_launch_size size = desc->measure(copy->launch.kernel);
        copy->launch.bindings =
            keep(&next, copy->launch.bindings, size.binding_count * sizeof(kiln_plugin_place));
        copy->launch.scalars = keep(&next, copy->launch.scalars, size.scalar_bytes);
    }
    return batch;
}

/* An empty batch follows a failed submit, so it takes no memory and cannot fail. */
static void submit_nothing(struct timeline *timeline, uint64_t value) {
    pthread_mutex_lock(&timeline->queue->lock);
    *(timeline->newest ? &timeline->newest->reaches : &timeline->reached) = value;
    pthread_mutex_unlock(&timeline->queue->lock);
}

kiln_status kiln_kit_queue_submit(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                  const kiln_command *commands, size_t count, size_t stride,
                                  uint64_t value, kiln_plugin_error *error) {
    (void)device;
    struct timeline *timeline = (struct timeline *)stream;
    kiln_kit_queue *queue = timeline->queue;
    if (count == 0) {
        submit_nothing(timeline, value);
        return KILN_OK;
    }
    struct batch *batch = copy_batch(queue, commands, count, stride);
    if (!batch)
        return kiln_kit_no_memory(error);
    batch->timeline = timeline;
    batch->value = batch->reaches = value;
    pthread_mutex_lock(&queue->lock);
    timeline->newest = batch;
    append(&queue->pending, batch);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->submitted);
    return KILN_OK;
}

kiln_status kiln_kit_queue_poll(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                uint64_t *out_value, kiln_plugin_error *error) {
    (void)device;
    struct timeline *timeline = (struct timeline *)stream;
    pthread_mutex_lock(&timeline->queue->lock);
    struct batch *failed = take_first(&timeline->failed);
    *out_value = failed ? failed->value : timeline->reached;
    pthread_mutex_unlock(&timeline->queue->lock);
    if (!failed)
        return KILN_OK;
    *error = failed->error;
    free(failed);
    return error->status;
}

kiln_status kiln_kit_queue_wait(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                uint64_t value, uint64_t timeout_ns, kiln_plugin_error *error) {
    (void)device;
    struct timeline *timeline = (struct timeline *)stream;
    kiln_kit_queue *queue = timeline->queue;
    uint64_t end = 0;
    const bool forever = __builtin_add_overflow(kiln_kit_now_ns(), timeout_ns, &end);
    const struct timespec deadline = {(time_t)(end / NS_A_SECOND), (long)(end % NS_A_SECOND)};
    int result = 0;
    pthread_mutex_lock(&queue->lock);
    while (timeline->reached < value && result != ETIMEDOUT)
        result = forever ? pthread_cond_wait(&queue->ended, &queue->lock)
                         : pthread_cond_timedwait(&queue->ended, &queue->lock, &deadline);
    const bool reached = timeline->reached >= value;
    pthread_mutex_unlock(&queue->lock);
    if (reached)
        return KILN_OK;
    return kiln_kit_fail(error, KILN_ERROR_TIMEOUT, 0,
                         "the work had not ended after %" PRIu64 " ns", timeout_ns);
}
