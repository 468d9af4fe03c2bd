/* A device's streams, and the commands on their way to its plugin.
 *
 * Every command takes the next value of one counter a device, and a stream's timeline is the value
 * of its last finished command. One counter for all streams keeps a set of tickets to two words
 * (`struct uses`), and makes the order of values an order in which commands can be submitted.
 *
 * Locks, outermost first: the channel, a stream's poll lock, the state lock. The state lock also
 * guards the memory layer. It is never held across a driver call, a wait, a compile or a user's
 * callback. */
#ifndef KILN_QUEUE_QUEUE_H
#define KILN_QUEUE_QUEUE_H

#include "base/error.h"
#include "base/lock.h"
#include "channel/channel.h"

enum {
    MAX_STREAMS = 1024,
    STREAM_CLASSES = 64,
    BATCH_COMMANDS = 2048,
    BATCH_PAYLOAD_BYTES = 256 << 10,
    FAILURE_MESSAGE_BYTES = 1200,
    FAULT_RECORD_BYTES = 64, /* starts with the 32-bit tag of the launch that faulted */
    FAULT_RECORDS = 32,      /* where kernels can bind host pages; elsewhere one */
    FAULT_COPIES = 256,
    FAULT_TAG_GRAPH = 1, /* the tag of recorded launches, whose value is not known */
};

/* A command that the plugin never sees. It ends a batch, and gives a ticket with no work. */
enum { COMMAND_MARK = 1000 };

struct ticket {
    struct stream *stream; /* NULL: nothing to wait for */
    uint64_t value;
};

/* All commands up to `value`, on every stream whose class has its bit set. Zero is none. */
struct uses {
    uint64_t classes;
    uint64_t value;
};

/* What the core knows of a command beside what the plugin gets. */
struct note {
    uint64_t value;
    const char *label;      /* for the trace; lives until the command is sent */
    bool ends_batch;        /* something waits for exactly this command */
    bool may_fault;         /* writes the stream's fault record */
    struct stream *awaited; /* WAIT */
};

struct batch {
    size_t count, sent, payload_bytes;
    kiln_command commands[BATCH_COMMANDS + 1]; /* one spare, to fetch the fault record */
    struct note notes[BATCH_COMMANDS];
    _Alignas(16) char payload[BATCH_PAYLOAD_BYTES];
};

/* Commands from `from` on have failed, or depend on one that has. */
struct failure {
    kiln_status status;
    uint64_t from, to; /* `to`: only in a stream's history */
    struct failure *older;
    char message[FAILURE_MESSAGE_BYTES];
};

/* Where a stream's kernels report faults. `mirror` is `bound` if kernels can bind host pages. */
struct fault_pages {
    kiln_plugin_page *bound, *mirror;
    void *host;
};

/* Never freed, so tickets stay valid: a released stream is used again, and its timeline goes on. */
struct stream {
    struct queue *queue;
    uint32_t index, track;
    _Atomic uint64_t submitted, done;

    pthread_mutex_t poll_lock;
    bool fault_seen; /* under the poll lock */
    /* A ring of copies of the fault record, where it is not in host memory: the value of the batch
     * that ends with each, and how many were asked for and looked at. */
    uint64_t copy_values[FAULT_COPIES];
    _Atomic uint64_t copies_asked, copies_seen;

    /* Changed with the channel and both locks held: */
    kiln_plugin_stream *handle;
    struct fault_pages faults;

    /* The channel holder's: */
    struct batch *sending;
    struct stream *next_sending;

    /* Under the state lock: */
    struct batch *filling;
    struct stream *next_dirty;
    uint32_t holders; /* clients, events and waiting threads */
    uint32_t graphs;  /* recorded launches name the fault pages */
    uint64_t last;    /* its newest command */
    uint64_t barrier; /* its newest command with a barrier */
    bool needs_barrier;
    uint32_t fault_record; /* of its newest launch that took one, which is `last_checked` */
    uint64_t last_checked;
    uint64_t checkpoint, since_checkpoint; /* for bounding the work in flight */
    uint64_t ordered_after[STREAM_CLASSES];
    struct ticket followed[STREAM_CLASSES]; /* the newest edge from each class */
    uint32_t open_edges;                    /* that lead here */
    struct failure failure;                 /* `older`: failures of earlier holders */
    struct watch *watches;
    bool has_watcher;
};

/* Commands of `to`, from `at` on, fail if the work of `from` does. */
struct edge {
    struct ticket from;
    struct stream *to;
    uint64_t at;
};

/* Something to destroy, with the channel held, once its uses have ended. */
struct retired {
    struct uses uses;
    void (*destroy)(struct retired *retired);
    struct retired *next;
};

/* Explains a fault record, with the state lock held. */
typedef kiln_status explain_fault_fn(struct queue *queue, const void *record, char *message,
                                     size_t capacity);

struct queue {
    struct channel *channel;
    const struct device_entry *entry;
    const kiln_plugin *slots;
    kiln_plugin_device *device;
    explain_fault_fn *explain_fault;
    struct timeline *timeline; /* NULL unless tracing */
    atomic_bool lost, has_retired;
    atomic_uint stream_count;
    struct stream *streams[MAX_STREAMS];

    struct lock lock; /* the state lock */
    uint64_t last;
    struct stream *dirty;
    struct edge *edges; /* in the order of `at` */
    size_t edge_count, edge_capacity;
    struct retired *retired;
    char lost_message[FAILURE_MESSAGE_BYTES];
};

static inline void queue_lock(struct queue *queue) { lock_take(&queue->lock); }
static inline void queue_unlock(struct queue *queue) { lock_give(&queue->lock); }
static inline const char *queue_name(const struct queue *queue) {
    return queue->entry->public_info.selector;
}

static inline bool queue_has_command(const struct queue *queue, kiln_command_kind kind) {
    return (queue->entry->info.commands >> kind & 1U) != 0;
}

static inline struct uses uses_of(struct ticket ticket) {
    if (!ticket.stream)
        return (struct uses){0};
    return (struct uses){(uint64_t)1 << ticket.stream->index % STREAM_CLASSES, ticket.value};
}

static inline void uses_add(struct uses *uses, struct uses more) {
    uses->classes |= more.classes;
    if (more.value > uses->value)
        uses->value = more.value;
}

/* ---- queue.c: the device ---- */

/* Opens the device. The caller holds the channel, and `queue` is zeroed. */
KILN_MUST_USE kiln_status queue_init(struct queue *queue, struct channel *channel,
                                     explain_fault_fn *explain_fault);
/* Undoes that, for a queue that never had a command. */
void queue_finish(struct queue *queue);

KILN_MUST_USE kiln_status queue_report_lost(const struct queue *queue);

/* Whether this thread may use the device now. Public functions start with it. */
KILN_MUST_USE static inline kiln_status queue_check(const struct queue *queue) {
    TRY(channel_check(queue->channel));
    return queue->lost ? queue_report_lost(queue) : KILN_OK;
}

/* Checks, and enters the channel. */
KILN_MUST_USE kiln_status queue_enter(struct queue *queue);
static inline void queue_leave(struct queue *queue) { channel_leave(queue->channel); }

/* Every slot's result goes through this: it sets the message, and notes a lost device. */
kiln_status queue_slot_result(struct queue *queue, kiln_status status,
                              const kiln_plugin_error *error);

/* Calls a slot that takes the device first and an error last. */
#define QUEUE_CALL(queue, slot, ...)                                                               \
    __extension__({                                                                                \
        kiln_plugin_error slot_error;                                                              \
        slot_error.driver_code = 0;                                                                \
        slot_error.message[0] = 0;                                                                 \
        const kiln_status slot_status =                                                            \
            (queue)->slots->slot((queue)->device, __VA_ARGS__, &slot_error);                       \
        slot_status == KILN_OK ? KILN_OK : queue_slot_result(queue, slot_status, &slot_error);     \
    })

void queue_lose(struct queue *queue, const char *reason);

/* The caller holds the state lock. On a lost device nothing is ever destroyed. */
void queue_retire(struct queue *queue, struct retired *retired);
/* Destroys what has retired and is no longer used. The caller holds the channel. */
void queue_reap(struct queue *queue);

/* Waits for retired objects, and frees what idle streams keep. The caller holds the channel. */
KILN_MUST_USE kiln_status queue_cleanup(struct queue *queue);

/* ---- stream.c: streams, and appending to them ---- */

KILN_MUST_USE kiln_status stream_acquire(struct queue *queue, struct stream **out_stream);
void stream_retain(struct stream *stream);
void stream_release(struct stream *stream);

/* Frees the plugin's stream and the batches. The caller holds the channel, and the stream is idle.
 */
void stream_strip(struct stream *stream);

/* The next four need the state lock. Those that give a bool give false when the stream has no room:
 * then unlock, call stream_make_room and start again. */

KILN_MUST_USE bool stream_has_room(const struct stream *stream, size_t payload_bytes);
/* Orders the stream's next command after other work. */
KILN_MUST_USE bool stream_order_after(struct stream *stream, struct uses uses);
/* As that, and makes the next command fail if the ticket's work does. */
KILN_MUST_USE bool stream_depend_on(struct stream *stream, struct ticket ticket);

/* A command being written, between stream_append and the release of the state lock. */
struct appended {
    kiln_command *command; /* zero but for its kind and flags */
    struct note *note;
    void *payload; /* 16-byte aligned; lives until the command is sent */
    bool urgent;   /* the stream was idle */
};
struct appended stream_append(struct stream *stream, uint32_t kind, size_t payload_bytes);

KILN_MUST_USE kiln_status stream_make_room(struct stream *stream);

/* Appends a command that names no buffer, after `after`, and has it sent. `out_ticket` may be NULL.
 */
KILN_MUST_USE kiln_status stream_put(struct stream *stream, const kiln_command *command,
                                     struct ticket after, struct ticket *out_ticket);

/* The stream's work so far; later commands go in another batch. */
struct ticket stream_ticket(struct stream *stream);

/* ---- submit.c ---- */

/* Hands every pending command to the plugin. The caller holds the channel. */
void queue_send(struct queue *queue);
KILN_MUST_USE kiln_status queue_flush(struct queue *queue);

/* ---- wait.c ---- */

/* Brings the stream's `done` up to date, with any failure. */
KILN_MUST_USE kiln_status stream_observe(struct stream *stream);
KILN_MUST_USE kiln_status queue_observe(struct queue *queue);

/* Waits until the work has ended, well or not. */
KILN_MUST_USE kiln_status ticket_wait(struct ticket ticket, uint64_t timeout_ns);
/* Waits, and gives the work's own status. */
KILN_MUST_USE kiln_status ticket_result(struct ticket ticket, uint64_t timeout_ns);

/* As far as the streams have been observed. The caller holds the state lock. */
bool uses_ended(const struct queue *queue, struct uses uses);
KILN_MUST_USE kiln_status uses_wait(struct queue *queue, struct uses uses);

/* ---- failure.c ---- */

/* These need the state lock. */

/* Fails the stream's commands from `from` on, and all that depends on them. */
void stream_fail(struct stream *stream, uint64_t from, kiln_status status, const char *message);
/* The failure that covers the ticket's work, as far as is known, or NULL. */
const struct failure *ticket_failure(struct ticket ticket);
/* Makes the stream's next command share the fate of the ticket's work; false if `edges` is full. */
KILN_MUST_USE bool stream_follow(struct stream *stream, struct ticket ticket);
/* Drops the edges that can no longer carry a failure. */
void queue_prune_edges(struct queue *queue);

/* These take it. */

/* Makes room for one more edge. */
KILN_MUST_USE kiln_status queue_reserve_edge(struct queue *queue);
/* Fails the stream's later work with the thread's message, and returns `status`. */
kiln_status stream_fail_from_now(struct stream *stream, kiln_status status);
/* Waits for the stream, and forgets its failure. */
KILN_MUST_USE kiln_status stream_clear_failure(struct stream *stream);

/* ---- event.c ---- */

/* Before a failure is forgotten: callbacks that are still to run get it all the same. The caller
 * holds the state lock. */
void stream_keep_failure_for_watches(struct stream *stream);

/* ---- fault.c ---- */

static inline uint32_t fault_tag(uint64_t value) { return (uint32_t)value | 1U << 31; }

/* Valid under the state lock, when `faults.bound` is set. The second is for empty buffers. */
static inline kiln_plugin_place stream_fault_place(const struct stream *stream) {
    return (kiln_plugin_place){stream->faults.bound,
                               (uint64_t)stream->fault_record * FAULT_RECORD_BYTES};
}
static inline kiln_plugin_place stream_harmless_place(const struct stream *stream) {
    return (kiln_plugin_place){stream->faults.bound, (uint64_t)FAULT_RECORDS * FAULT_RECORD_BYTES};
}

/* Chooses the record of the launch that is appended next. Launches that may overlap get different
 * ones: otherwise a later launch's fault could hide an earlier one's, which would pass for good. */
static inline void stream_choose_fault_record(struct stream *stream) {
    const uint32_t count = stream->faults.bound == stream->faults.mirror ? FAULT_RECORDS : 1;
    if (stream->needs_barrier || stream->barrier > stream->last_checked) {
        stream->fault_record = 0;
    } else if (++stream->fault_record == count) {
        stream->fault_record = 0;
        stream->needs_barrier = true;
    }
    stream->last_checked = stream->queue->last + 1;
}

/* Gives the stream its fault pages, if it has none. */
KILN_MUST_USE kiln_status stream_add_fault_pages(struct stream *stream);
/* Frees them, if the stream is idle. The caller holds the channel. */
void stream_drop_fault_pages(struct stream *stream);
/* Fills in the command that brings the record to the host at the end of batch `value`, or gives
 * false if none is needed. The caller holds the channel. */
bool stream_fetch_fault(struct stream *stream, uint64_t value, kiln_command *out_command);
/* Fails the stream if a launch up to `reached` faulted. The caller holds the poll lock. */
KILN_MUST_USE kiln_status stream_check_fault(struct stream *stream, uint64_t reached);
KILN_MUST_USE kiln_status stream_reset_fault(struct stream *stream);

#endif
