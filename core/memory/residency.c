/* Eviction to host memory, and the way back. Each move is one copy on the mover stream, and is
 * waited for: the old place is given up only once the new one holds the data. */
#include "memory/memory.h"

#include "base/log.h"
#include "base/util.h"

#include <inttypes.h>

/* The copy waits for `after`, but does not share its fate: what a failed kernel wrote moves like
 * anything else, and the allocation keeps its writer's ticket. */
static kiln_status move(struct memory *memory, const struct slice *to, const struct slice *from,
                        uint64_t bytes, struct uses after, const char *label) {
    struct queue *queue = memory->queue;
    if (!memory->mover)
        TRY(stream_acquire(queue, &memory->mover));
    struct stream *mover = memory->mover;
    queue_lock(queue);
    while (!stream_order_after(mover, after) || !stream_has_room(mover, 0)) {
        queue_unlock(queue);
        TRY(stream_make_room(mover));
        queue_lock(queue);
    }
    mover->needs_barrier = true;
    const struct appended copy = stream_append(mover, KILN_COMMAND_COPY, 0);
    copy.command->copy.to = slice_place(to);
    copy.command->copy.from = slice_place(from);
    copy.command->copy.bytes = bytes;
    copy.note->label = label;
    const struct ticket ticket = {mover, mover->last};
    queue_unlock(queue);

    const kiln_status status = ticket_result(ticket, KILN_FOREVER);
    queue_lock(queue);
    mover->failure.status = KILN_OK;
    /* The host has seen the copy end, but no stream has waited for it. */
    for (uint32_t i = 0; i < queue->stream_count; i++)
        queue->streams[i]->needs_barrier = true;
    queue_unlock(queue);
    return status;
}

/* The allocation is marked as moving, so nothing else changes it. */
static kiln_status store(struct allocation *allocation) {
    struct memory *memory = allocation->memory;
    if (!allocation->store) {
        const kiln_status status =
            pages_get_host(memory, allocation->slice->bytes, &allocation->store);
        if (status != KILN_OK)
            return error_set(status,
                             "cannot evict a buffer of %" PRIu64 " bytes to host memory: %s",
                             allocation->whole.bytes, error_message());
    }
    struct uses after = allocation->store->uses;
    uses_add(&after, uses_of(allocation->writer));
    return move(memory, allocation->store, allocation->slice, allocation->whole.bytes, after,
                "evict");
}

/* The caller holds the state lock, which this releases. */
static kiln_status evict(struct allocation *allocation) {
    struct memory *memory = allocation->memory;
    const uint64_t bytes = allocation->whole.bytes;
    kiln_status status = KILN_OK;
    if (allocation->dirty) {
        allocation->moving = true;
        queue_unlock(memory->queue);
        status = store(allocation);
        queue_lock(memory->queue);
        allocation->moving = false;
        memory->stats.bytes_moved_out += status == KILN_OK ? bytes : 0;
    }
    if (allocation->released) {
        allocation_destroy(allocation);
    } else if (status == KILN_OK) {
        allocation->dirty = false;
        allocation_detach(allocation);
        memory->stats.bytes_evicted += bytes;
    }
    queue_unlock(memory->queue);
    if (status == KILN_OK)
        log_message(KILN_LOG_DEBUG, "%s: evicted %" PRIu64 " bytes", queue_name(memory->queue),
                    bytes);
    return status;
}

static struct allocation *first_unwanted(struct memory *memory, bool newest) {
    for (struct link *link = newest ? memory->lru.previous : memory->lru.next; link != &memory->lru;
         link = newest ? link->previous : link->next) {
        struct allocation *allocation = CONTAINER_OF(link, struct allocation, lru);
        if (!allocation->wanted)
            return allocation;
    }
    return NULL;
}

/* The least recently used goes, with one exception. If everything on the device has been used since
 * the returning buffer last was (at `last_use`), the program is in a loop over more than fits, and
 * the oldest is needed next. The newest goes then, and most of the loop stays put. */
static struct allocation *choose_victim(struct memory *memory, uint64_t last_use) {
    struct allocation *oldest = first_unwanted(memory, false);
    return oldest && last_use && oldest->last_use > last_use ? first_unwanted(memory, true)
                                                             : oldest;
}

static kiln_status evict_one(struct memory *memory, uint64_t last_use, bool *out_evicted) {
    queue_lock(memory->queue);
    struct allocation *victim = memory->evicts ? choose_victim(memory, last_use) : NULL;
    *out_evicted = victim != NULL;
    if (victim)
        return evict(victim);
    queue_unlock(memory->queue);
    return KILN_OK;
}

static kiln_status out_of_memory(struct memory *memory, uint64_t bytes) {
    queue_lock(memory->queue);
    const uint64_t reserved = pool_bytes(&memory->device_pool), budget = memory->stats.bytes_budget;
    const bool driver_refused = reserved <= budget && bytes <= budget - reserved;
    error_format("%s is out of memory: %" PRIu64 " bytes are needed at once; the budget is %" PRIu64
                 ", with %" PRIu64 " reserved, %" PRIu64 " in use and %" PRIu64 " pinned%s; %s",
                 queue_name(memory->queue), bytes, budget, reserved, memory->stats.bytes_in_use,
                 memory->pinned_bytes, driver_refused ? ", but no more could be allocated" : "",
                 memory->evicts ? "use smaller buffers, unpin some or raise KILN_MEMORY_LIMIT"
                                : "eviction is off, so release buffers or turn it on");
    queue_unlock(memory->queue);
    return KILN_ERROR_OUT_OF_MEMORY;
}

static kiln_status settle_in(struct allocation *allocation, struct slice *slice) {
    struct memory *memory = allocation->memory;
    const uint64_t bytes = allocation->whole.bytes;
    const kiln_status status =
        allocation->store ? move(memory, slice, allocation->store, bytes, slice->uses, "restore")
                          : KILN_OK;
    queue_lock(memory->queue);
    if (status != KILN_OK) {
        pool_release(&memory->device_pool, slice, slice->uses);
    } else {
        if (allocation->last_use)
            memory->stats.bytes_evicted -= bytes;
        else
            memory->stats.number_allocs++;
        if (allocation->store) {
            memory->stats.bytes_moved_in += bytes;
            slice->uses = (struct uses){0};
        }
        allocation_attach(allocation, slice);
    }
    queue_unlock(memory->queue);
    return status;
}

/* Stops, with `out_stuck` set, at the first for which no eviction makes room. */
static kiln_status place_all(struct memory *memory, const struct access *accesses, size_t count,
                             bool exact, bool *out_stuck) {
    bool refreshed = false;
    for (size_t i = 0; i < count; i++) {
        struct allocation *allocation = accesses[i].allocation;
        while (!allocation->slice) {
            struct slice *slice = NULL;
            bool evicted = true;
            const uint64_t in_use = memory_stats(memory).bytes_in_use;
            TRY(pages_get_device(memory, slice_bytes_for(allocation->whole.bytes), exact, &slice));
            if (slice) {
                TRY(settle_in(allocation, slice));
            } else if (!refreshed && !memory->budget_is_set) {
                refreshed = true;
                TRY(memory_refresh_budget(memory));
            } else {
                TRY(evict_one(memory, allocation->last_use, &evicted));
            }
            /* Another thread may just have released what there was to evict. */
            *out_stuck = !evicted && memory_stats(memory).bytes_in_use >= in_use;
            if (*out_stuck)
                return KILN_OK;
        }
    }
    return KILN_OK;
}

/* All else is gone, and the wanted ones stand in each other's way: they leave too, and come back to
 * pages with nothing to spare. */
static kiln_status compact(struct memory *memory, const struct access *accesses, size_t count,
                           bool *out_stuck) {
    for (size_t i = 0; i < count; i++) {
        struct allocation *allocation = accesses[i].allocation;
        queue_lock(memory->queue);
        if (allocation->slice && !allocation->pins)
            TRY(evict(allocation));
        else
            queue_unlock(memory->queue);
    }
    TRY(pages_shrink(memory, &memory->device_pool, 0));
    return place_all(memory, accesses, count, true, out_stuck);
}

static kiln_status make_room(struct memory *memory, const struct access *accesses, size_t count,
                             uint64_t bytes, uint64_t pinned_bytes) {
    if (bytes + pinned_bytes > memory->stats.bytes_budget)
        TRY(memory_refresh_budget(memory));
    bool stuck = bytes + pinned_bytes > memory->stats.bytes_budget;
    if (!stuck) {
        TRY(place_all(memory, accesses, count, false, &stuck));
        if (stuck && memory->evicts && count > 1)
            TRY(compact(memory, accesses, count, &stuck));
    }
    return stuck ? out_of_memory(memory, bytes) : KILN_OK;
}

kiln_status residency_ensure(struct memory *memory, const struct access *accesses, size_t count) {
    uint64_t bytes = 0;
    queue_lock(memory->queue);
    for (size_t i = 0; i < count; i++) {
        struct allocation *allocation = accesses[i].allocation;
        if (!allocation->wanted && !allocation->pins)
            bytes += slice_bytes_for(allocation->whole.bytes);
        allocation->wanted = true;
    }
    const uint64_t pinned_bytes = memory->pinned_bytes;
    queue_unlock(memory->queue);
    const kiln_status status = make_room(memory, accesses, count, bytes, pinned_bytes);
    queue_lock(memory->queue);
    for (size_t i = 0; i < count; i++)
        accesses[i].allocation->wanted = false;
    queue_unlock(memory->queue);
    return status;
}

kiln_status residency_shrink(struct memory *memory, uint64_t bytes) {
    queue_lock(memory->queue);
    bool evicted = memory->pinned_bytes <= bytes;
    queue_unlock(memory->queue);
    while (evicted) {
        TRY(pages_shrink(memory, &memory->device_pool, bytes));
        if (pool_bytes(&memory->device_pool) <= bytes)
            return KILN_OK;
        TRY(evict_one(memory, 0, &evicted));
    }
    return error_set(KILN_ERROR_OUT_OF_MEMORY,
                     "%s cannot keep to a budget of %" PRIu64 " bytes: %" PRIu64
                     " are reserved, and %s",
                     queue_name(memory->queue), bytes, pool_bytes(&memory->device_pool),
                     memory->evicts ? "pinned buffers hold too many of them" : "eviction is off");
}

void residency_drop_stores(struct memory *memory) {
    queue_lock(memory->queue);
    for (struct link *link = memory->lru.next; link != &memory->lru; link = link->next) {
        struct allocation *allocation = CONTAINER_OF(link, struct allocation, lru);
        if (allocation->store && !allocation->moving) {
            pool_release(&memory->host_pool, allocation->store, allocation->store->uses);
            allocation->store = NULL;
            allocation->dirty = true;
        }
    }
    queue_unlock(memory->queue);
}
