#include "memory/memory.h"

#include "base/settings.h"
#include "base/util.h"
#include "memory/staging.h"

kiln_status memory_init(struct memory *memory, struct queue *queue) {
    memory->queue = queue;
    memory->blank.memory = memory;
    pool_init(&memory->device_pool);
    pool_init(&memory->host_pool);
    list_init(&memory->lru);
    list_init(&memory->host_blocks);
    list_init(&memory->chunks);
    TRY(settings_eviction(&memory->evicts));
    TRY(settings_bytes("KILN_MEMORY_LIMIT", queue->entry->info.memory_bytes,
                       &memory->stats.bytes_budget));
    memory->budget_is_set = memory->stats.bytes_budget != 0;
    return memory_refresh_budget(memory);
}

kiln_status memory_refresh_budget(struct memory *memory) {
    struct queue *queue = memory->queue;
    if (memory->budget_is_set)
        return KILN_OK;
    uint64_t total = 0, available = 0;
    TRY(QUEUE_CALL(queue, query_memory, &total, &available));
    queue_lock(queue);
    const uint64_t reserved = pool_bytes(&memory->device_pool);
    const uint64_t reach = min_u64(reserved + available, total);
    /* The driver needs some for itself, to load and launch kernels. */
    const uint64_t headroom = min_u64(reach / 16, 256 * MIB);
    memory->stats.bytes_budget = max_u64(reserved, round_down(reach - headroom, SLICE_ALIGNMENT));
    queue_unlock(queue);
    return KILN_OK;
}

kiln_status memory_set_budget(struct memory *memory, uint64_t bytes) {
    TRY(queue_enter(memory->queue));
    const kiln_status status = residency_shrink(memory, bytes);
    if (status == KILN_OK) {
        memory->budget_is_set = true;
        queue_lock(memory->queue);
        memory->stats.bytes_budget = bytes;
        queue_unlock(memory->queue);
    }
    queue_leave(memory->queue);
    return status;
}

static kiln_status clean_up(struct memory *memory) {
    struct queue *queue = memory->queue;
    residency_drop_stores(memory);
    TRY(pages_shrink(memory, &memory->device_pool, 0));
    TRY(pages_shrink(memory, &memory->host_pool, 0));
    TRY(staging_cleanup(memory));
    TRY(queue_cleanup(queue));
    queue_lock(queue);
    pool_trim(&memory->device_pool);
    pool_trim(&memory->host_pool);
    queue_unlock(queue);
    queue->slots->cleanup_memory(queue->device);
    return KILN_OK;
}

kiln_status memory_cleanup(struct memory *memory) {
    TRY(queue_enter(memory->queue));
    const kiln_status status = clean_up(memory);
    queue_leave(memory->queue);
    return status;
}

kiln_memory_stats memory_stats(struct memory *memory) {
    queue_lock(memory->queue);
    kiln_memory_stats stats = memory->stats;
    stats.bytes_reserved = pool_bytes(&memory->device_pool);
    stats.bytes_host = pool_bytes(&memory->host_pool) + memory->chunk_count * CHUNK_BYTES;
    queue_unlock(memory->queue);
    return stats;
}
