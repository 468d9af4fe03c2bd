/* Pinned host memory for the user. It comes from the pool that also stores evicted buffers. */
#include "memory/memory.h"

#include "base/util.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

/* Ranges that overlap count as equal, so a search for one byte finds the block around it. */
static int compare_ranges(const void *left, const void *right) {
    const struct host_block *a = left, *b = right;
    return (a->start >= b->end) - (b->start >= a->end);
}

static struct host_block *find_locked(struct allocator *allocator, const void *data) {
    const struct host_block byte = {(uintptr_t)data, (uintptr_t)data + 1};
    struct host_block **found = tfind(&byte, &allocator->host_blocks, compare_ranges);
    return found ? *found : NULL;
}

struct host_block *host_find(struct allocator *allocator, const void *data, uint64_t bytes) {
    queue_lock(allocator->queue);
    struct host_block *block = find_locked(allocator, data);
    if (block && bytes > block->end - (uintptr_t)data)
        block = NULL;
    queue_unlock(allocator->queue);
    return block;
}

/* The caller holds the channel. */
static uint64_t room_for_blocks(struct allocator *allocator) {
    queue_lock(allocator->queue);
    const uint64_t taken = pool_bytes(&allocator->device_pool) + allocator->block_bytes;
    queue_unlock(allocator->queue);
    return allocator_room_beside(allocator, taken);
}

/* Where the device's memory is the host's, a container's limit is for blocks and buffers together.
 */
static kiln_status make_room(struct allocator *allocator, uint64_t bytes) {
    if (bytes > room_for_blocks(allocator)) {
        TRY(pages_shrink(allocator, &allocator->device_pool, 0));
        TRY(allocator_refresh_budget(allocator));
    }
    const uint64_t room = room_for_blocks(allocator);
    if (bytes > room)
        return error_set(KILN_ERROR_OUT_OF_MEMORY,
                         "%s is out of memory: %" PRIu64 " bytes of pinned memory are needed, and "
                         "the host has room for %" PRIu64,
                         queue_name(allocator->queue), bytes, room);
    const uint64_t taken = pool_bytes(&allocator->device_pool) + bytes;
    return pages_shrink(allocator, &allocator->host_pool, allocator_room_beside(allocator, taken));
}

static kiln_status get_slice(struct allocator *allocator, uint64_t bytes,
                             struct slice **out_slice) {
    if (allocator_shares_allowance(allocator))
        TRY(make_room(allocator, bytes));
    TRY(pages_get_host(allocator, bytes, out_slice));
    queue_lock(allocator->queue);
    allocator->block_bytes += (*out_slice)->bytes;
    allocator_update_budget(allocator);
    queue_unlock(allocator->queue);
    return KILN_OK;
}

static void release_locked(struct allocator *allocator, struct slice *slice, struct uses uses) {
    allocator->block_bytes -= slice->bytes;
    allocator_update_budget(allocator);
    pool_release(&allocator->host_pool, slice, uses);
}

static kiln_status get_idle_slice(struct allocator *allocator, uint64_t bytes,
                                  struct slice **out_slice) {
    struct queue *queue = allocator->queue;
    TRY(queue_enter(queue));
    kiln_status status = get_slice(allocator, slice_bytes_for(allocator, bytes), out_slice);
    queue_leave(queue);
    TRY(status);
    status = uses_wait(queue, (*out_slice)->uses);
    if (status != KILN_OK) {
        queue_lock(queue);
        release_locked(allocator, *out_slice, (*out_slice)->uses);
        queue_unlock(queue);
    }
    return status;
}

static void destroy_locked(struct allocator *allocator, struct host_block *block) {
    tdelete(block, &allocator->host_blocks, compare_ranges);
    release_locked(allocator, block->slice, block->uses);
    free(block);
}

kiln_status host_allocate(struct allocator *allocator, uint64_t bytes, void **out_data) {
    const uint64_t limit = allocator->queue->entry->public_info.max_buffer_bytes;
    if (bytes > limit)
        return error_set(KILN_ERROR_OUT_OF_MEMORY,
                         "%" PRIu64 " bytes of pinned memory are past the limit of %" PRIu64
                         " for one block on %s",
                         bytes, limit, queue_name(allocator->queue));
    if (!bytes)
        return KILN_OK;
    struct host_block *block = calloc(1, sizeof *block);
    if (!block)
        return error_no_host_memory();
    const kiln_status status = get_idle_slice(allocator, bytes, &block->slice);
    if (status != KILN_OK) {
        free(block);
        return status;
    }
    char *data = block->slice->page->host + block->slice->offset;
    block->start = (uintptr_t)data;
    block->end = block->start + block->slice->bytes;
    queue_lock(allocator->queue);
    const bool added = tsearch(block, &allocator->host_blocks, compare_ranges) != NULL;
    if (!added)
        destroy_locked(allocator, block);
    queue_unlock(allocator->queue);
    if (!added)
        return error_no_host_memory();
    *out_data = data;
    return KILN_OK;
}

kiln_status host_free(struct allocator *allocator, void *data) {
    queue_lock(allocator->queue);
    struct host_block *block = find_locked(allocator, data);
    const bool known = block && block->start == (uintptr_t)data;
    if (known)
        destroy_locked(allocator, block);
    queue_unlock(allocator->queue);
    return known ? KILN_OK
                 : error_set(KILN_ERROR_INVALID_ARGUMENT,
                             "kiln_host_free: kiln_host_allocate did not give %p for %s, or "
                             "it is already free",
                             data, queue_name(allocator->queue));
}
