/* A device's memory: allocations, where they are, and which work uses them.
 *
 * What is quick happens under the state lock alone. What calls the driver or moves data (getting a
 * page, evicting, bringing back) happens with the channel held, and so one thread at a time. */
#ifndef KILN_MEMORY_MEMORY_H
#define KILN_MEMORY_MEMORY_H

#include "base/references.h"
#include "memory/pool.h"

#include <kiln/memory.h>
#include <kiln/native.h>

struct kiln_buffer {
    references references;
    struct allocation *allocation;
    uint64_t offset, bytes;
    atomic_uint loans; /* each holds a reference to this handle */
};

struct allocation {
    kiln_buffer whole; /* each view holds a reference to this */
    struct memory *memory;
    atomic_uint loans; /* through any of its handles */
    bool is_import;
    /* Under the state lock: */
    struct slice *slice; /* on the device, or NULL */
    struct slice *store; /* its copy in host memory, or NULL */
    struct ticket writer;
    struct uses readers; /* since that write */
    struct link lru;     /* while it is on the device and not pinned */
    uint64_t arrival;    /* when it last came to the device */
    uint64_t last_use;   /* 0 until it is first placed */
    uint32_t pins, user_pins;
    bool dirty;    /* written since it was last stored */
    bool moving;   /* being copied out: not to be used, nor freed */
    bool released; /* while it was moving */
    bool wanted;   /* room is being made for its command */
};

/* Pinned host memory that the user holds. */
struct host_block {
    struct link link;
    struct slice *slice;
    struct uses uses;
};

struct memory {
    struct queue *queue;
    struct allocation blank; /* new ones start as a copy: compilers clear this size slowly */
    /* The channel holder's: */
    struct stream *mover; /* carries evictions */
    bool budget_is_set;   /* else it follows what the driver has available */
    bool evicts;
    /* Under the state lock: */
    struct pool device_pool, host_pool;
    struct link lru; /* least recently used first */
    struct link host_blocks;
    struct link chunks; /* for staging */
    uint64_t chunk_count;
    uint64_t clock;
    uint64_t pinned_bytes;
    kiln_memory_stats stats; /* but for the figures that the pools have */
};

static inline uint64_t slice_bytes_for(uint64_t bytes) {
    return (bytes + SLICE_ALIGNMENT - 1) & ~(uint64_t)(SLICE_ALIGNMENT - 1);
}

static inline struct uses allocation_uses(const struct allocation *allocation) {
    struct uses uses = allocation->readers;
    uses_add(&uses, uses_of(allocation->writer));
    return uses;
}

/* Under the state lock, while the buffer is on the device. */
static inline kiln_plugin_place buffer_place(const kiln_buffer *buffer, uint64_t offset) {
    kiln_plugin_place place = slice_place(buffer->allocation->slice);
    place.offset += buffer->offset + offset;
    return place;
}

/* ---- memory.c: the budget and the figures ---- */

/* `memory` is zeroed, and the caller holds the channel. */
KILN_MUST_USE kiln_status memory_init(struct memory *memory, struct queue *queue);
/* Asks the driver again, unless the user set the budget. The caller holds the channel. */
KILN_MUST_USE kiln_status memory_refresh_budget(struct memory *memory);
KILN_MUST_USE kiln_status memory_set_budget(struct memory *memory, uint64_t bytes);
KILN_MUST_USE kiln_status memory_cleanup(struct memory *memory);
kiln_memory_stats memory_stats(struct memory *memory);

/* ---- pages.c: when pages come and go ---- */

/* Takes a slice that suits `bytes` if the pool has one; else NULL. The caller holds the state lock.
 */
struct slice *pages_take(struct pool *pool, uint64_t bytes);

/* The rest need the channel, and take the state lock. */

/* Gets a device slice by any means short of eviction, or gives NULL. With `exact`, new pages are no
 * larger than they must be. */
KILN_MUST_USE kiln_status pages_get_device(struct memory *memory, uint64_t bytes, bool exact,
                                           struct slice **out_slice);
KILN_MUST_USE kiln_status pages_get_host(struct memory *memory, uint64_t bytes,
                                         struct slice **out_slice);
/* Frees empty pages, waiting for the work that last used them, until the pool has at most `bytes`.
 */
KILN_MUST_USE kiln_status pages_shrink(struct memory *memory, struct pool *pool, uint64_t bytes);

/* ---- buffer.c ---- */

KILN_MUST_USE kiln_status buffer_allocate(struct memory *memory, uint64_t bytes,
                                          kiln_buffer **out_buffer);

/* Whether the buffer, which may be NULL, has this range, and is of this device unless `memory` is
 * NULL. */
KILN_MUST_USE kiln_status buffer_check(const struct memory *memory, const char *call,
                                       const kiln_buffer *buffer, uint64_t offset, uint64_t bytes);

/* These need the state lock. */
void allocation_attach(struct allocation *allocation, struct slice *slice);
void allocation_detach(struct allocation *allocation);
void allocation_touch(struct allocation *allocation);
void allocation_destroy(struct allocation *allocation);

/* Brings it to the device and keeps it there; and lets it go. They take the state lock. */
KILN_MUST_USE kiln_status allocation_pin(struct allocation *allocation);
void allocation_unpin(struct allocation *allocation);

/* ---- import.c ---- */

KILN_MUST_USE kiln_status import_create(struct memory *memory, kiln_native_memory native,
                                        kiln_buffer **out_buffer);
void import_on_release(struct allocation *allocation, void (*release)(void *context),
                       void *context);
void import_retire(struct allocation *allocation);

/* Of two buffers of one device, neither empty. Certain but for imports. */
bool buffers_may_overlap(const kiln_buffer *a, const kiln_buffer *b);
/* For two ranges: true only within one allocation, or between imports of one resource. */
bool buffers_known_to_overlap(const kiln_buffer *a, uint64_t a_offset, const kiln_buffer *b,
                              uint64_t b_offset, uint64_t bytes);

/* ---- hazard.c: appending commands that use buffers ---- */

struct access {
    struct allocation *allocation; /* not empty */
    bool writes;
};

struct request {
    struct stream *stream;
    const struct access *accesses;
    size_t access_count;
    uint32_t kind;
    size_t payload_bytes;
    bool needs_fault_pages;
    /* Set by command_begin: */
    struct appended appended;
    struct ticket ticket;
    bool holds_channel;
};

/* Brings the allocations to the device, orders the stream after all work that conflicts, and
 * appends a blank command. On success the caller holds the state lock: it fills the command in, and
 * ends it. */
KILN_MUST_USE kiln_status command_begin(struct request *request);
void command_end(struct request *request);

/* Appends a mark that stands for a write from outside the stream. Gives the buffer's place, if
 * `out_place` is not NULL. */
KILN_MUST_USE kiln_status command_mark_written(struct stream *stream, const kiln_buffer *buffer,
                                               kiln_plugin_place *out_place);

/* ---- residency.c: eviction. The caller holds the channel. ---- */

/* Puts all of them on the device at once, evicting others as needed. */
KILN_MUST_USE kiln_status residency_ensure(struct memory *memory, const struct access *accesses,
                                           size_t count);
/* Evicts until the device pool has at most `bytes`. */
KILN_MUST_USE kiln_status residency_shrink(struct memory *memory, uint64_t bytes);
/* Drops the host copies of buffers that are on the device. */
void residency_drop_stores(struct memory *memory);

/* ---- host.c: the user's pinned memory ---- */

KILN_MUST_USE kiln_status host_allocate(struct memory *memory, uint64_t bytes, void **out_data);
KILN_MUST_USE kiln_status host_free(struct memory *memory, void *data);
/* The block that holds the whole range, or NULL. */
struct host_block *host_find(struct memory *memory, const void *data, uint64_t bytes);

#endif
