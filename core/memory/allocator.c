/* A device's budget and figures, and giving memory back. */
#include "memory/memory.h"

#include "base/settings.h"
#include "base/util.h"
#include "memory/staging.h"

kiln_status allocator_init(struct allocator *allocator, struct queue *queue) {
    allocator->queue = queue;
    allocator->blank.allocator = allocator;
    pool_init(&allocator->device_pool);
    pool_init(&allocator->host_pool);
    list_init(&allocator->lru);
    list_init(&allocator->chunks);
    kiln_checks checks = KILN_CHECKS_DEFAULT;
    /* A bad value is refused where a program needs it. */
    allocator->follows_unset = settings_checks(&checks) == KILN_OK && checks == KILN_CHECKS_DEBUG;
    allocator->evicts = !allocator_shares_host_memory(allocator);
    TRY(settings_eviction(&allocator->evicts));
    TRY(settings_bytes("KILN_MEMORY_LIMIT", queue->entry->info.memory_bytes,
                       &allocator->stats.bytes_budget));
    allocator->budget_is_set = allocator->stats.bytes_budget != 0;
    return allocator_refresh_budget(allocator);
}

void allocator_update_budget(struct allocator *allocator) {
    const uint64_t pinned = allocator_shares_allowance(allocator) ? allocator->block_bytes : 0;
    if (!allocator->budget_is_set)
        allocator->stats.bytes_budget =
            max_u64(pool_bytes(&allocator->device_pool), allocator_room_beside(allocator, pinned));
}

kiln_status allocator_refresh_budget(struct allocator *allocator) {
    struct queue *queue = allocator->queue;
    if (allocator->budget_is_set)
        return KILN_OK;
    uint64_t total = 0, available = 0;
    TRY(QUEUE_CALL(queue, query_memory, &total, &available));
    queue_lock(queue);
    const uint64_t reserved =
        pool_bytes(&allocator->device_pool) +
        (allocator_shares_host_memory(allocator) ? pool_bytes(&allocator->host_pool) : 0);
    const uint64_t reach = min_u64(reserved + available, total);
    /* The driver needs some for itself, to load and launch kernels. Staging may come out of the
     * same memory, and a container that takes too much is killed. */
    const uint64_t staging =
        allocator_shares_host_memory(allocator) ? min_u64(reach / 4, MAX_CHUNKS * CHUNK_BYTES) : 0;
    const uint64_t headroom = min_u64(reach / 16 + staging, 256 * MIB);
    allocator->allowance = round_down(reach - headroom, SLICE_ALIGNMENT);
    allocator_update_budget(allocator);
    queue_unlock(queue);
    return KILN_OK;
}

kiln_status allocator_set_budget(struct allocator *allocator, uint64_t bytes) {
    TRY(queue_enter(allocator->queue));
    const kiln_status status = residency_shrink(allocator, bytes);
    if (status == KILN_OK) {
        queue_lock(allocator->queue);
        allocator->budget_is_set = true;
        allocator->stats.bytes_budget = bytes;
        queue_unlock(allocator->queue);
    }
    queue_leave(allocator->queue);
    return status;
}

static kiln_status clean_up(struct allocator *allocator) {
    struct queue *queue = allocator->queue;
    residency_drop_stores(allocator);
    TRY(pages_shrink(allocator, &allocator->device_pool, 0));
    TRY(pages_shrink(allocator, &allocator->host_pool, 0));
    TRY(staging_cleanup(allocator));
    TRY(queue_cleanup(queue));
    queue_lock(queue);
    pool_trim(&allocator->device_pool);
    pool_trim(&allocator->host_pool);
    queue_unlock(queue);
    WITH_STANDARD_FLOATS;
    queue->slots->cleanup_memory(queue->device);
    return KILN_OK;
}

kiln_status allocator_cleanup(struct allocator *allocator) {
    TRY(queue_enter(allocator->queue));
    const kiln_status status = clean_up(allocator);
    queue_leave(allocator->queue);
    return status;
}

kiln_memory_stats allocator_stats(struct allocator *allocator) {
    queue_lock(allocator->queue);
    kiln_memory_stats stats = allocator->stats;
    stats.bytes_reserved = pool_bytes(&allocator->device_pool);
    stats.bytes_host = pool_bytes(&allocator->host_pool) + allocator->chunk_count * CHUNK_BYTES;
    queue_unlock(allocator->queue);
    return stats;
}
