/* The records in which a stream's checked kernels leave their first fault. Where kernels can bind
 * host pages the host reads them in place. Elsewhere there is one, and each batch that may fault
 * ends with a copy of it, to a place of its own, so that the host never reads one that is being
 * written. */
#include "queue/queue.h"

#include "base/util.h"

enum {
    PAGE_BYTES = FAULT_RECORDS * FAULT_RECORD_BYTES + 128,
    MIRROR_BYTES = PAGE_BYTES + FAULT_COPIES * FAULT_RECORD_BYTES
};

/* A mirror starts with zeros, and then has the copies. */
static uint64_t copy_offset(uint64_t number) {
    return PAGE_BYTES + number % FAULT_COPIES * FAULT_RECORD_BYTES;
}

static bool is_mirrored(const struct fault_pages *pages) { return pages->bound != pages->mirror; }

static void free_pages(struct queue *queue, struct fault_pages pages) {
    if (pages.bound && is_mirrored(&pages))
        queue->slots->free_page(queue->device, pages.bound);
    if (pages.mirror)
        queue->slots->free_page(queue->device, pages.mirror);
}

/* Zeroes the device's record, before anything appended later. The caller holds the state lock, and
 * the stream has room. */
static void append_reset(struct stream *stream) {
    stream->needs_barrier = true;
    const struct appended reset = stream_append(stream, KILN_COMMAND_COPY, 0);
    stream->needs_barrier = true;
    reset.command->copy.to = stream_fault_place(stream);
    reset.command->copy.from = (kiln_plugin_place){stream->faults.mirror, 0};
    reset.command->copy.bytes = FAULT_RECORD_BYTES;
    reset.note->may_fault = true;
}

/* On success the caller holds both of the stream's locks, and it has room for a command. */
static kiln_status lock_with_room(struct stream *stream) {
    for (;;) {
        pthread_mutex_lock(&stream->poll_lock);
        queue_lock(stream->queue);
        if (stream_has_room(stream, 0))
            return KILN_OK;
        queue_unlock(stream->queue);
        pthread_mutex_unlock(&stream->poll_lock);
        TRY(stream_make_room(stream));
    }
}

static kiln_status add_pages(struct stream *stream, struct fault_pages *pages) {
    struct queue *queue = stream->queue;
    const bool in_place = queue->entry->info.flags & KILN_PLUGIN_BINDS_HOST_PAGES;
    const size_t host_bytes = in_place ? PAGE_BYTES : MIRROR_BYTES;
    TRY(QUEUE_CALL(queue, allocate_page, KILN_PAGE_HOST, host_bytes, &pages->mirror, &pages->host));
    memset(pages->host, 0, host_bytes);
    if (in_place)
        pages->bound = pages->mirror;
    else
        TRY(QUEUE_CALL(queue, allocate_page, KILN_PAGE_DEVICE, PAGE_BYTES, &pages->bound,
                       &(void *){NULL}));
    TRY(lock_with_room(stream));
    stream->faults = *pages;
    if (is_mirrored(pages))
        append_reset(stream);
    queue_unlock(queue);
    pthread_mutex_unlock(&stream->poll_lock);
    return KILN_OK;
}

kiln_status stream_add_fault_pages(struct stream *stream) {
    TRY(queue_enter(stream->queue));
    struct fault_pages pages = {0};
    const kiln_status status = stream->faults.bound ? KILN_OK : add_pages(stream, &pages);
    if (status != KILN_OK)
        free_pages(stream->queue, pages);
    queue_leave(stream->queue);
    return status;
}

void stream_drop_fault_pages(struct stream *stream) {
    struct fault_pages pages = {0};
    pthread_mutex_lock(&stream->poll_lock);
    queue_lock(stream->queue);
    if (stream->done == stream->last && !stream->graphs) {
        pages = stream->faults;
        stream->faults = (struct fault_pages){0};
        stream->fault_seen = false;
    }
    queue_unlock(stream->queue);
    pthread_mutex_unlock(&stream->poll_lock);
    free_pages(stream->queue, pages);
}

bool stream_fetch_fault(struct stream *stream, uint64_t value, kiln_command *out_command) {
    if (!is_mirrored(&stream->faults))
        return false;
    const uint64_t number = stream->copies_asked;
    uint64_t *copy_value = &stream->copy_values[number % FAULT_COPIES];
    if (number - stream->copies_seen == FAULT_COPIES &&
        ticket_wait((struct ticket){stream, *copy_value}, KILN_FOREVER) != KILN_OK)
        return false; /* the device is lost, or the process is exiting */
    *copy_value = value;
    stream->copies_asked++;
    *out_command = (kiln_command){
        .kind = KILN_COMMAND_COPY,
        .flags = KILN_COMMAND_FLAG_BARRIER,
        .copy = {{stream->faults.mirror, copy_offset(number)},
                 {stream->faults.bound, 0},
                 FAULT_RECORD_BYTES},
    };
    return true;
}

static uint32_t *tag_in_place(const struct stream *stream, size_t record) {
    return (uint32_t *)stream->faults.host + record * (FAULT_RECORD_BYTES / sizeof(uint32_t));
}

/* The value of the launch that a tag names. For a graph's, it is the first that is not done. */
static uint64_t value_of(const struct stream *stream, uint32_t tag) {
    const uint64_t first = stream->done + 1;
    return tag == FAULT_TAG_GRAPH ? first : first + ((tag - first) & INT32_MAX);
}

/* The record of the earliest launch that has faulted, or NULL. */
static const void *earliest_in_place(const struct stream *stream) {
    const void *earliest = NULL;
    uint64_t value = UINT64_MAX;
    for (size_t i = 0; stream->faults.host && i < FAULT_RECORDS; i++) {
        const uint32_t tag = __atomic_load_n(tag_in_place(stream, i), __ATOMIC_ACQUIRE);
        if (tag && value_of(stream, tag) < value) {
            value = value_of(stream, tag);
            earliest = tag_in_place(stream, i);
        }
    }
    return earliest;
}

static kiln_status check_record(struct stream *stream, const void *record, uint64_t reached) {
    struct queue *queue = stream->queue;
    if (!record || stream->fault_seen)
        return KILN_OK;
    const uint32_t tag = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);
    if (!tag)
        return KILN_OK;
    uint64_t from = value_of(stream, tag);
    if (tag == FAULT_TAG_GRAPH) {
        /* The record is whole only once its writer has ended, and any run may be that. */
        TRY(QUEUE_CALL(queue, wait, stream->handle, max_u64(stream->submitted, reached),
                       KILN_FOREVER));
    } else {
        if (from > reached && from - reached < INT32_MAX / 2)
            return KILN_OK; /* of a launch that is still running */
        from = min_u64(from, reached);
    }
    char message[FAILURE_MESSAGE_BYTES];
    queue_lock(queue);
    const kiln_status status = queue->explain_fault(queue, record, message, sizeof message);
    stream_fail(stream, from, status, message);
    queue_unlock(queue);
    stream->fault_seen = true;
    return KILN_OK;
}

kiln_status stream_check_fault(struct stream *stream, uint64_t reached) {
    if (!is_mirrored(&stream->faults))
        return check_record(stream, earliest_in_place(stream), reached);
    for (; stream->copies_seen < stream->copies_asked &&
           stream->copy_values[stream->copies_seen % FAULT_COPIES] <= reached;
         stream->copies_seen++)
        TRY(check_record(stream, (char *)stream->faults.host + copy_offset(stream->copies_seen),
                         reached));
    return KILN_OK;
}

kiln_status stream_reset_fault(struct stream *stream) {
    TRY(lock_with_room(stream));
    struct ticket reset = {0};
    if (stream->fault_seen && is_mirrored(&stream->faults)) {
        append_reset(stream);
        reset = (struct ticket){stream, stream->last};
    } else if (stream->fault_seen) {
        for (size_t i = 0; i < FAULT_RECORDS; i++)
            __atomic_store_n(tag_in_place(stream, i), 0, __ATOMIC_RELEASE);
        stream->fault_seen = false;
    }
    queue_unlock(stream->queue);
    pthread_mutex_unlock(&stream->poll_lock);
    if (!reset.stream)
        return KILN_OK;
    TRY(ticket_wait(reset, KILN_FOREVER));
    pthread_mutex_lock(&stream->poll_lock);
    stream->fault_seen = false;
    pthread_mutex_unlock(&stream->poll_lock);
    return KILN_OK;
}
