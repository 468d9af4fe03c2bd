/* A device's buffers: where their bytes are, and which work uses them.
 *
 * The device's allocator gets pages from the plugin, and its pools cut them into slices. An
 * allocation has a slice on the device, or a store on the host, or both, and a buffer is a range of
 * an allocation. A command lists its needs: the allocations that it reads and writes.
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
    struct allocator *allocator;
    atomic_uint loans; /* through any of its handles */
    bool is_import;
    /* Where other code knows an import, or what is on loan: at `start` in what `owner` names, or at
     * that address if it is 0. */
    _Atomic uint64_t owner, start;
    /* Under the state lock: */
    struct slice *slice;     /* on the device, or NULL */
    struct extent *extent;   /* of an import */
    struct slice *store;     /* its copy in host memory, or NULL */
    struct unset_map *unset; /* which bytes are still to be written, or NULL: see unset.h */
    struct ticket writer;
    struct uses readers; /* since that write */
    struct link lru;     /* while it is on the device and not pinned */
    uint64_t arrival;    /* when it last came to the device */
    uint64_t last_use;   /* 0 until it first comes to the device */
    uint32_t pins, user_pins;
    bool dirty;    /* written since it was last stored */
    bool moving;   /* being copied out: not to be used, nor freed */
    bool released; /* while it was moving */
    bool wanted;   /* room is being made for its command */
};

/* A range of foreign memory that one or more imports share. */
struct extent {
    uint64_t owner, start, end; /* within what `owner` names, or addresses if that is 0 */
    uint32_t holders;           /* imports, and extents that it has absorbed */
    struct extent *absorber;    /* which stands for this one; or NULL */
    struct uses writes, reads;  /* the last write, and the reads since */
};

/* Pinned host memory that the user holds. */
struct host_block {
    uintptr_t start, end;
    struct slice *slice;
    struct uses uses;
};

struct allocator {
    struct queue *queue;
    struct allocation blank; /* new ones start as a copy: compilers clear this size slowly */
    bool follows_unset;      /* KILN_CHECKS asks for the debug checks */
    /* The channel holder's: */
    struct stream *mover; /* carries evictions */
    bool evicts;
    /* Under the state lock: */
    struct pool device_pool, host_pool;
    bool budget_is_set;   /* else it follows the driver; only the channel holder changes it */
    uint64_t allowance;   /* what the driver has for Kiln, of which the default budget is made */
    uint64_t block_bytes; /* the user's pinned memory */
    struct link lru;      /* least recently used first */
    void *host_blocks;    /* a tree for tsearch, by address */
    void *extents;        /* likewise */
    struct link chunks;   /* for staging */
    uint64_t chunk_count;
    uint64_t clock;
    uint64_t pinned_bytes;
    kiln_memory_stats stats; /* but for the figures that the pools have */
};

/* A multiple of SLICE_ALIGNMENT. Every slice is a multiple of it long, and so starts at one. */
static inline uint64_t allocator_alignment(const struct allocator *allocator) {
    return allocator->queue->entry->info.buffer_alignment;
}

static inline uint64_t slice_bytes_for(const struct allocator *allocator, uint64_t bytes) {
    return (bytes + allocator_alignment(allocator) - 1) & -allocator_alignment(allocator);
}

/* Whether the device's pages come out of the host's memory, so that evicting frees nothing. */
static inline bool allocator_shares_host_memory(const struct allocator *allocator) {
    return allocator->queue->entry->info.kind != KILN_DEVICE_DISCRETE;
}

/* Whether buffers and the user's pinned blocks come out of one allowance. */
static inline bool allocator_shares_allowance(const struct allocator *allocator) {
    return allocator_shares_host_memory(allocator) && !allocator->budget_is_set;
}

/* What the allowance has left beside so many bytes. */
static inline uint64_t allocator_room_beside(const struct allocator *allocator, uint64_t bytes) {
    return allocator->allowance > bytes ? allocator->allowance - bytes : 0;
}

static inline struct uses allocation_uses(const struct allocation *allocation) {
    struct uses uses = allocation->readers;
    uses_add(&uses, uses_of(allocation->writer));
    return uses;
}

/* NULL but for an import. The caller holds the state lock. */
static inline struct extent *allocation_extent(const struct allocation *allocation) {
    struct extent *extent = allocation->extent;
    while (extent && extent->absorber)
        extent = extent->absorber;
    return extent;
}

/* Under the state lock, while the buffer is on the device. */
static inline kiln_plugin_place buffer_place(const kiln_buffer *buffer, uint64_t offset) {
    kiln_plugin_place place = slice_place(buffer->allocation->slice);
    place.offset += buffer->offset + offset;
    return place;
}

/* ---- allocator.c: the budget and the figures ---- */

/* `allocator` is zeroed, and the caller holds the channel. */
KILN_MUST_USE kiln_status allocator_init(struct allocator *allocator, struct queue *queue);
/* Asks the driver again, unless the user set the budget. The caller holds the channel. */
KILN_MUST_USE kiln_status allocator_refresh_budget(struct allocator *allocator);
/* Works the default budget out again. The caller holds the state lock. */
void allocator_update_budget(struct allocator *allocator);
KILN_MUST_USE kiln_status allocator_set_budget(struct allocator *allocator, uint64_t bytes);
KILN_MUST_USE kiln_status allocator_cleanup(struct allocator *allocator);
kiln_memory_stats allocator_stats(struct allocator *allocator);

/* ---- pages.c: when pages come and go ---- */

/* Takes a slice that suits `bytes` if the pool has one; else NULL. The caller holds the state lock.
 */
struct slice *pages_take(struct pool *pool, uint64_t bytes);

/* The rest need the channel, and take the state lock. */

/* Gets a device slice by any means short of eviction, or gives NULL. With `exact`, new pages are no
 * larger than they must be. */
KILN_MUST_USE kiln_status pages_get_device(struct allocator *allocator, uint64_t bytes, bool exact,
                                           struct slice **out_slice);
KILN_MUST_USE kiln_status pages_get_host(struct allocator *allocator, uint64_t bytes,
                                         struct slice **out_slice);
/* Frees empty pages, waiting for the work that last used them, until the pool has at most `bytes`.
 */
KILN_MUST_USE kiln_status pages_shrink(struct allocator *allocator, struct pool *pool,
                                       uint64_t bytes);

/* ---- buffer.c ---- */

KILN_MUST_USE kiln_status buffer_allocate(struct allocator *allocator, uint64_t bytes,
                                          kiln_buffer **out_buffer);

/* Likewise for one that the user gets unset. */
KILN_MUST_USE kiln_status buffer_allocate_empty(struct allocator *allocator, uint64_t bytes,
                                                kiln_buffer **out_buffer);

/* Whether the buffer, which may be NULL, has this range, and is of this device unless `allocator`
 * is NULL. */
KILN_MUST_USE kiln_status buffer_check(const struct allocator *allocator, const char *call,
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

KILN_MUST_USE kiln_status import_create(struct allocator *allocator, kiln_native_memory native,
                                        kiln_buffer **out_buffer);
void import_on_release(struct allocation *allocation, void (*release)(void *context),
                       void *context);
void import_retire(struct allocation *allocation);

/* Of two buffers of one device, neither empty. Certain but for imports. */
bool buffers_may_overlap(const kiln_buffer *a, const kiln_buffer *b);
/* How far `b` starts past `a`. Known only within one allocation, or between an import and another
 * import or a loan of the same resource; else this gives false. */
bool buffers_distance(const kiln_buffer *a, const kiln_buffer *b, int64_t *out_bytes);
/* For two ranges: true only where their distance is known. */
bool buffers_known_to_overlap(const kiln_buffer *a, uint64_t a_offset, const kiln_buffer *b,
                              uint64_t b_offset, uint64_t bytes);

/* ---- extent.c. The caller holds the state lock. ---- */

/* Gives a held extent that covers the range, or NULL when the host is out of memory. */
struct extent *extent_join(struct allocator *allocator, uint64_t owner, uint64_t start,
                           uint64_t end);
/* Takes NULL. */
void extent_leave(struct allocator *allocator, struct extent *extent);

/* ---- hazard.c: appending commands that use buffers ---- */

/* An allocation that a command reads or writes. */
struct need {
    struct allocation *allocation; /* not empty */
    bool writes;
};

struct request {
    struct stream *stream;
    const struct need *needs;
    size_t need_count;
    uint32_t kind;
    size_t payload_bytes;
    bool needs_fault_pages;
    const struct written *written; /* NULL counts as all of what it writes: see unset.h */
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
KILN_MUST_USE kiln_status residency_ensure(struct allocator *allocator, const struct need *needs,
                                           size_t count);
/* Evicts until the device pool has at most `bytes`. */
KILN_MUST_USE kiln_status residency_shrink(struct allocator *allocator, uint64_t bytes);
/* Drops the host copies of buffers that are on the device. */
void residency_drop_stores(struct allocator *allocator);

/* ---- host.c: the user's pinned memory ---- */

KILN_MUST_USE kiln_status host_allocate(struct allocator *allocator, uint64_t bytes,
                                        void **out_data);
KILN_MUST_USE kiln_status host_free(struct allocator *allocator, void *data);
/* The block that holds the whole range, or NULL. */
struct host_block *host_find(struct allocator *allocator, const void *data, uint64_t bytes);

#endif
