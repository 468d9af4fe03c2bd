/* Eviction to host memory, and the way back.
 *
 * The allocations that a command needs are marked as wanted, and others are evicted one at a time
 * until each of them has a slice. Every move is one copy on the mover stream, and is waited for:
 * the old slice is given up only once the new one holds the data. An allocation keeps its store
 * when it comes back, so evicting it again copies nothing unless it has been written since. The
 * channel is held throughout, so there is one mover at a time, but any thread may release an
 * allocation while it is being copied out. The mover then destroys it. */
#include "memory/memory.h"

#include "base/log.h"
#include "base/util.h"

#include <inttypes.h>

/* The copy waits for `after`, but does not share its fate: what a failed kernel wrote moves like
 * anything else, and the allocation keeps its writer's ticket. */
static kiln_status move(struct allocator *allocator, const struct slice *to,
                        const struct slice *from, uint64_t bytes, struct uses after,
                        const char *label) {
    struct queue *queue = allocator->queue;
    if (!allocator->mover)
        TRY(stream_acquire(queue, &allocator->mover));
    struct stream *mover = allocator->mover;
    TRY(uses_wait(queue, after)); /* this wait may be given up, unlike that for the copy */
    queue_lock(queue);
    while (!stream_order_after(mover, after) || !stream_has_room(mover, 0)) {
        queue_unlock(queue);
        TRY(stream_make_room(mover));
        queue_lock(queue);
    }
    const struct appended copy = stream_append_alone(mover, KILN_COMMAND_COPY);
    copy.command->copy.to = slice_place(to);
    copy.command->copy.from = slice_place(from);
    copy.command->copy.bytes = bytes;
    copy.note->label = label;
    const struct ticket ticket = {mover, mover->last};
    queue_unlock(queue);

    TRY(ticket_wait_through(ticket));
    const kiln_status status = ticket_result(ticket, KILN_FOREVER);
    queue_lock(queue);
    stream_forget_failure(mover);
    /* The host has seen the copy end, but no stream has waited for it. */
    for (uint32_t i = 0; i < queue->stream_count; i++)
        stream_require_barrier(queue->streams[i]);
    queue_unlock(queue);
    return status;
}

/* The allocation is marked as moving, so nothing else changes it. */
static kiln_status store(struct allocation *allocation) {
    struct allocator *allocator = allocation->allocator;
    if (!allocation->store) {
        const kiln_status status =
            pages_get_host(allocator, allocation->slice->bytes, &allocation->store);
        if (status != KILN_OK)
            return error_set(status,
                             "cannot evict a buffer of %" PRIu64 " bytes to host memory: %s",
                             allocation->whole.bytes, error_message());
    }
    struct uses after = allocation->store->uses;
    uses_add(&after, uses_of(allocation->writer));
    return move(allocator, allocation->store, allocation->slice, allocation->whole.bytes, after,
                "evict");
}

/* The caller holds the state lock, which this releases. */
static kiln_status evict(struct allocation *allocation) {
    struct allocator *allocator = allocation->allocator;
    const uint64_t bytes = allocation->whole.bytes;
    kiln_status status = KILN_OK;
    if (allocation->dirty) {
        allocation->moving = true;
        queue_unlock(allocator->queue);
        status = store(allocation);
        queue_lock(allocator->queue);
        allocation->moving = false;
        allocator->stats.bytes_moved_out += status == KILN_OK ? bytes : 0;
    }
    if (allocation->released) {
        allocation_destroy(allocation);
    } else if (status == KILN_OK) {
        allocation->dirty = false;
        allocation_detach(allocation);
        allocator->stats.bytes_evicted += bytes;
    }
    queue_unlock(allocator->queue);
    if (status == KILN_OK)
        log_message(KILN_LOG_DEBUG, "%s: evicted %" PRIu64 " bytes", queue_name(allocator->queue),
                    bytes);
    return status;
}

static struct allocation *first_unwanted(struct allocator *allocator, bool newest) {
    for (struct link *link = newest ? allocator->lru.previous : allocator->lru.next;
         link != &allocator->lru; link = newest ? link->previous : link->next) {
        struct allocation *allocation = CONTAINER_OF(link, struct allocation, lru);
        if (!allocation->wanted)
            return allocation;
    }
    return NULL;
}

/* The least recently used goes, with one exception. If everything on the device has been used since
 * the returning buffer last was (at `last_use`), the program is in a loop over more than fits, and
 * the oldest is needed next. The newest goes then, and most of the loop stays put. */
static struct allocation *choose_victim(struct allocator *allocator, uint64_t last_use) {
    struct allocation *oldest = first_unwanted(allocator, false);
    return oldest && last_use && oldest->last_use > last_use ? first_unwanted(allocator, true)
                                                             : oldest;
}

static kiln_status evict_one(struct allocator *allocator, uint64_t last_use, bool *out_evicted) {
    queue_lock(allocator->queue);
    struct allocation *victim = allocator->evicts ? choose_victim(allocator, last_use) : NULL;
    *out_evicted = victim != NULL;
    if (victim)
        return evict(victim);
    queue_unlock(allocator->queue);
    return KILN_OK;
}

static kiln_status out_of_memory(struct allocator *allocator, uint64_t bytes) {
    queue_lock(allocator->queue);
    const uint64_t reserved = pool_bytes(&allocator->device_pool),
                   budget = allocator->stats.bytes_budget;
    const bool driver_refused = reserved <= budget && bytes <= budget - reserved;
    error_format(
        "%s is out of memory: %" PRIu64 " bytes are needed at once; the budget is %" PRIu64
        ", with %" PRIu64 " reserved, %" PRIu64 " in use and %" PRIu64 " pinned%s; %s",
        queue_name(allocator->queue), bytes, budget, reserved, allocator->stats.bytes_in_use,
        allocator->pinned_bytes, driver_refused ? ", but no more could be allocated" : "",
        allocator->evicts ? "use smaller buffers, unpin some or raise KILN_MEMORY_LIMIT"
        : allocator_shares_host_memory(allocator)
            ? "eviction is off, since this device's memory is the host's, so release buffers"
            : "eviction is off, so release buffers or turn it on");
    queue_unlock(allocator->queue);
    return KILN_ERROR_OUT_OF_MEMORY;
}

static kiln_status settle_in(struct allocation *allocation, struct slice *slice) {
    struct allocator *allocator = allocation->allocator;
    const uint64_t bytes = allocation->whole.bytes;
    const kiln_status status =
        allocation->store ? move(allocator, slice, allocation->store, bytes, slice->uses, "restore")
                          : KILN_OK;
    queue_lock(allocator->queue);
    if (status != KILN_OK) {
        pool_release(&allocator->device_pool, slice, slice->uses);
    } else {
        if (allocation->last_use)
            allocator->stats.bytes_evicted -= bytes;
        else
            allocator->stats.number_allocs++;
        if (allocation->store) {
            allocator->stats.bytes_moved_in += bytes;
            slice->uses = (struct uses){0};
        }
        allocation_attach(allocation, slice);
    }
    queue_unlock(allocator->queue);
    return status;
}

/* Stops, with `out_stuck` set, at the first for which no eviction makes room. */
static kiln_status settle_all(struct allocator *allocator, const struct need *needs, size_t count,
                              bool exact, bool *out_stuck) {
    bool refreshed = false;
    for (size_t i = 0; i < count; i++) {
        struct allocation *allocation = needs[i].allocation;
        while (!allocation->slice) {
            struct slice *slice = NULL;
            bool evicted = true;
            const uint64_t in_use = allocator_stats(allocator).bytes_in_use;
            TRY(pages_get_device(allocator, slice_bytes_for(allocator, allocation->whole.bytes),
                                 exact, &slice));
            if (slice) {
                TRY(settle_in(allocation, slice));
            } else if (!refreshed && !allocator->budget_is_set) {
                refreshed = true;
                TRY(allocator_refresh_budget(allocator));
            } else {
                TRY(evict_one(allocator, allocation->last_use, &evicted));
            }
            /* Another thread may just have released what there was to evict. */
            *out_stuck = !evicted && allocator_stats(allocator).bytes_in_use >= in_use;
            if (*out_stuck)
                return KILN_OK;
        }
    }
    return KILN_OK;
}

/* All else is gone, and the wanted ones stand in each other's way: they leave too, and come back to
 * pages with nothing to spare. */
static kiln_status compact(struct allocator *allocator, const struct need *needs, size_t count,
                           bool *out_stuck) {
    for (size_t i = 0; i < count; i++) {
        struct allocation *allocation = needs[i].allocation;
        queue_lock(allocator->queue);
        if (allocation->slice && !allocation->pins)
            TRY(evict(allocation));
        else
            queue_unlock(allocator->queue);
    }
    TRY(pages_shrink(allocator, &allocator->device_pool, 0));
    return settle_all(allocator, needs, count, true, out_stuck);
}

static kiln_status make_room(struct allocator *allocator, const struct need *needs, size_t count,
                             uint64_t bytes, uint64_t pinned_bytes) {
    if (bytes + pinned_bytes > allocator_stats(allocator).bytes_budget)
        TRY(allocator_refresh_budget(allocator));
    bool stuck = bytes + pinned_bytes > allocator_stats(allocator).bytes_budget;
    if (!stuck) {
        TRY(settle_all(allocator, needs, count, false, &stuck));
        if (stuck && allocator->evicts && count > 1)
            TRY(compact(allocator, needs, count, &stuck));
    }
    return stuck ? out_of_memory(allocator, bytes) : KILN_OK;
}

kiln_status residency_ensure(struct allocator *allocator, const struct need *needs, size_t count) {
    uint64_t bytes = 0;
    queue_lock(allocator->queue);
    for (size_t i = 0; i < count; i++) {
        struct allocation *allocation = needs[i].allocation;
        if (!allocation->wanted && !allocation->pins)
            bytes += slice_bytes_for(allocator, allocation->whole.bytes);
        allocation->wanted = true;
    }
    const uint64_t pinned_bytes = allocator->pinned_bytes;
    queue_unlock(allocator->queue);
    const kiln_status status = make_room(allocator, needs, count, bytes, pinned_bytes);
    queue_lock(allocator->queue);
    for (size_t i = 0; i < count; i++)
        needs[i].allocation->wanted = false;
    queue_unlock(allocator->queue);
    return status;
}

kiln_status residency_shrink(struct allocator *allocator, uint64_t bytes) {
    queue_lock(allocator->queue);
    bool evicted = allocator->pinned_bytes <= bytes;
    queue_unlock(allocator->queue);
    while (evicted) {
        TRY(pages_shrink(allocator, &allocator->device_pool, bytes));
        if (pool_bytes(&allocator->device_pool) <= bytes)
            return KILN_OK;
        TRY(evict_one(allocator, 0, &evicted));
    }
    return error_set(
        KILN_ERROR_OUT_OF_MEMORY,
        "%s cannot keep to a budget of %" PRIu64 " bytes: %" PRIu64 " are reserved, and %s",
        queue_name(allocator->queue), bytes, pool_bytes(&allocator->device_pool),
        allocator->evicts ? "pinned buffers hold too many of them" : "eviction is off");
}

void residency_drop_stores(struct allocator *allocator) {
    queue_lock(allocator->queue);
    for (struct link *link = allocator->lru.next; link != &allocator->lru; link = link->next) {
        struct allocation *allocation = CONTAINER_OF(link, struct allocation, lru);
        if (allocation->store && !allocation->moving) {
            pool_release(&allocator->host_pool, allocation->store, allocation->store->uses);
            allocation->store = NULL;
            allocation->dirty = true;
        }
    }
    queue_unlock(allocator->queue);
}
