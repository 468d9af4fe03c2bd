/* Pinned host memory for the user. It comes from the pool that also stores evicted buffers. */
#include "memory/memory.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>

static char *block_data(const struct host_block *block) {
    return block->slice->page->host + block->slice->offset;
}

static kiln_status get_idle_slice(struct memory *memory, uint64_t bytes, struct slice **out_slice) {
    struct queue *queue = memory->queue;
    TRY(queue_enter(queue));
    kiln_status status = pages_get_host(memory, slice_bytes_for(bytes), out_slice);
    queue_leave(queue);
    TRY(status);
    status = uses_wait(queue, (*out_slice)->uses);
    if (status != KILN_OK) {
        queue_lock(queue);
        pool_release(&memory->host_pool, *out_slice, (*out_slice)->uses);
        queue_unlock(queue);
    }
    return status;
}

kiln_status host_allocate(struct memory *memory, uint64_t bytes, void **out_data) {
    const uint64_t limit = memory->queue->entry->public_info.max_buffer_bytes;
    if (bytes > limit)
        return error_set(KILN_ERROR_OUT_OF_MEMORY,
                         "%" PRIu64 " bytes of pinned memory are past the limit of %" PRIu64
                         " for one block on %s",
                         bytes, limit, queue_name(memory->queue));
    if (!bytes)
        return KILN_OK;
    struct host_block *block = calloc(1, sizeof *block);
    if (!block)
        return error_no_host_memory();
    const kiln_status status = get_idle_slice(memory, bytes, &block->slice);
    if (status != KILN_OK) {
        free(block);
        return status;
    }
    queue_lock(memory->queue);
    list_insert(memory->host_blocks.next, &block->link);
    queue_unlock(memory->queue);
    *out_data = block_data(block);
    return KILN_OK;
}

static struct host_block *find_locked(struct memory *memory, const void *data, uint64_t bytes) {
    for (struct link *link = memory->host_blocks.next; link != &memory->host_blocks;
         link = link->next) {
        struct host_block *block = CONTAINER_OF(link, struct host_block, link);
        const uint64_t offset = (uintptr_t)data - (uintptr_t)block_data(block);
        if (offset < block->slice->bytes && bytes <= block->slice->bytes - offset)
            return block;
    }
    return NULL;
}

struct host_block *host_find(struct memory *memory, const void *data, uint64_t bytes) {
    queue_lock(memory->queue);
    struct host_block *block = find_locked(memory, data, bytes);
    queue_unlock(memory->queue);
    return block;
}

kiln_status host_free(struct memory *memory, void *data) {
    queue_lock(memory->queue);
    struct host_block *block = find_locked(memory, data, 0);
    const bool known = block && block_data(block) == data;
    if (known) {
        list_remove(&block->link);
        pool_release(&memory->host_pool, block->slice, block->uses);
        free(block);
    }
    queue_unlock(memory->queue);
    return known ? KILN_OK
                 : error_set(KILN_ERROR_INVALID_ARGUMENT,
                             "kiln_host_free: kiln_host_allocate did not give %p for %s, or "
                             "it is already free",
                             data, queue_name(memory->queue));
}
