/* The policy for pages: which free slice suits a request, how large a new page is, and when empty
 * ones go back to the driver. */
#include "memory/memory.h"

#include "base/log.h"
#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>

#define SMALLEST_PAGE (2 * MIB)
#define LARGEST_SHARED_PAGE (64 * MIB)

/* Pages for several slices grow with the pool, so that their number grows slowly. */
static uint64_t shared_page_bytes(const struct pool *pool, enum size_class size_class) {
    const uint64_t share = pool->class_bytes[size_class] / (size_class == SIZE_SMALL ? 8 : 64);
    return min_u64(max_u64(round_down(share, SMALLEST_PAGE), SMALLEST_PAGE), LARGEST_SHARED_PAGE);
}

/* An empty page can go back to the driver, or serve a request of its own size. A much smaller slice
 * in it would prevent both. */
static bool would_spoil_page(const struct pool *pool, const struct slice *slice, uint64_t bytes) {
    const struct page *page = slice->page;
    return page->size_class == SIZE_LARGE && page_is_empty(page) &&
           page->bytes > bytes + bytes / 4 + SMALLEST_PAGE &&
           page->bytes > shared_page_bytes(pool, SIZE_LARGE);
}

struct slice *pages_take(struct pool *pool, uint64_t bytes) {
    /* A loop's temporary gets its own slice back, with no merging and splitting in between. */
    struct slice *slice = pool->last_released;
    if (slice && slice->bytes == bytes && slice->page->size_class == size_class_of(bytes) &&
        slice->page->bytes <= max_u64(bytes, shared_page_bytes(pool, slice->page->size_class))) {
        pool->last_released = NULL;
        return slice;
    }
    pool_settle(pool);
    slice = pool_find(pool, size_class_of(bytes), bytes);
    return slice && !would_spoil_page(pool, slice, bytes) && pool_take(pool, slice, bytes) ? slice
                                                                                           : NULL;
}

static struct slice *take_suitable(struct allocator *allocator, struct pool *pool, uint64_t bytes) {
    queue_lock(allocator->queue);
    struct slice *slice = pages_take(pool, bytes);
    queue_unlock(allocator->queue);
    return slice;
}

static struct slice *take_any(struct allocator *allocator, struct pool *pool, uint64_t bytes) {
    queue_lock(allocator->queue);
    pool_settle(pool);
    struct slice *slice = pool_find(pool, SIZE_SMALL, bytes);
    if (!slice)
        slice = pool_find(pool, SIZE_LARGE, bytes);
    if (slice && !pool_take(pool, slice, bytes))
        slice = NULL;
    queue_unlock(allocator->queue);
    return slice;
}

/* Takes out an empty page, an idle one if there is any. */
static struct page *remove_empty_page(struct allocator *allocator, struct pool *pool) {
    pool_settle(pool);
    struct page *best = NULL;
    for (struct link *link = pool->pages.next; link != &pool->pages; link = link->next) {
        struct page *page = CONTAINER_OF(link, struct page, link);
        if (!page_is_empty(page))
            continue;
        if (!best || page->first.uses.value < best->first.uses.value)
            best = page;
        if (uses_ended(allocator->queue, best->first.uses))
            break;
    }
    if (best)
        pool_remove_page(pool, best);
    return best;
}

kiln_status pages_shrink(struct allocator *allocator, struct pool *pool, uint64_t bytes) {
    struct queue *queue = allocator->queue;
    for (;;) {
        queue_lock(queue);
        struct page *page = pool_bytes(pool) > bytes ? remove_empty_page(allocator, pool) : NULL;
        queue_unlock(queue);
        if (!page)
            return KILN_OK;
        const struct uses uses = page->first.uses;
        const kiln_status status = uses_wait(queue, uses);
        if (status != KILN_OK) {
            queue_lock(queue);
            pool_add_page(pool, page);
            page->first.uses = uses;
            queue_unlock(queue);
            return status;
        }
        QUEUE_DESTROY(queue, free_page, page->handle);
        free(page);
    }
}

/* Gets a page of `page_bytes`, and takes its first `bytes`. */
static kiln_status add_page(struct allocator *allocator, struct pool *pool, uint64_t page_bytes,
                            uint64_t bytes, struct slice **out_slice) {
    struct queue *queue = allocator->queue;
    const bool on_host = pool == &allocator->host_pool;
    struct page *page = calloc(1, sizeof *page);
    if (!page)
        return error_no_host_memory();
    void *host = NULL;
    const kiln_status status =
        QUEUE_CALL(queue, allocate_page, on_host ? KILN_PAGE_HOST : KILN_PAGE_DEVICE, page_bytes,
                   &page->handle, &host);
    if (status != KILN_OK) {
        free(page);
        return status;
    }
    log_message(KILN_LOG_DEBUG, "%s: new %s page of %" PRIu64 " bytes", queue_name(queue),
                on_host ? "host" : "device", page_bytes);
    page->host = host;
    page->bytes = page_bytes;
    page->size_class = size_class_of(bytes);
    queue_lock(queue);
    pool_add_page(pool, page);
    *out_slice = pool_take(pool, &page->first, bytes) ? &page->first : NULL;
    allocator->stats.peak_bytes_reserved =
        max_u64(allocator->stats.peak_bytes_reserved, pool_bytes(&allocator->device_pool));
    queue_unlock(queue);
    return *out_slice ? KILN_OK : error_no_host_memory();
}

/* Tries a page of the size that demand suggests, at most `room`, and then one that just fits. */
static kiln_status grow(struct allocator *allocator, struct pool *pool, uint64_t bytes,
                        uint64_t room, uint64_t most_shared, struct slice **out_slice) {
    const kiln_plugin_device_info *info = &allocator->queue->entry->info;
    const uint64_t shared = min_u64(shared_page_bytes(pool, size_class_of(bytes)), most_shared);
    uint64_t preferred = max_u64(bytes, shared);
    /* Where the budget is tight, rounding up would crowd buffers out. */
    if (info->page_granularity <= most_shared / 4)
        preferred = round_up(preferred, info->page_granularity);
    preferred =
        round_down(min_u64(preferred, min_u64(room, info->max_page_bytes)), SLICE_ALIGNMENT);
    const kiln_status status = add_page(allocator, pool, preferred, bytes, out_slice);
    if (status == KILN_ERROR_OUT_OF_MEMORY && preferred > bytes)
        return add_page(allocator, pool, bytes, bytes, out_slice);
    return status;
}

/* Leaves `out_slice` NULL where the budget or the driver refuses. */
static kiln_status grow_in_budget(struct allocator *allocator, uint64_t bytes, bool exact,
                                  struct slice **out_slice) {
    struct pool *pool = &allocator->device_pool;
    const uint64_t budget = allocator_stats(allocator).bytes_budget;
    const uint64_t room = budget - min_u64(budget, pool_bytes(pool));
    if (room < bytes)
        return KILN_OK;
    const kiln_status status =
        grow(allocator, pool, bytes, room, exact ? 0 : budget / 16, out_slice);
    return status == KILN_ERROR_OUT_OF_MEMORY ? KILN_OK : status;
}

/* How much the pool may hold beside a new page for `bytes`: empty pages are kept for reuse while
 * the pool stays near the most that was ever in use. */
static uint64_t worth_keeping(struct allocator *allocator, uint64_t bytes) {
    queue_lock(allocator->queue);
    const kiln_memory_stats *stats = &allocator->stats;
    const uint64_t peak = max_u64(stats->peak_bytes_in_use, stats->bytes_in_use + bytes);
    const uint64_t limit = min_u64(peak + peak / 12 + 32 * MIB, stats->bytes_budget);
    queue_unlock(allocator->queue);
    return limit - min_u64(limit, bytes);
}

kiln_status pages_get_device(struct allocator *allocator, uint64_t bytes, bool exact,
                             struct slice **out_slice) {
    struct pool *pool = &allocator->device_pool;
    *out_slice = take_suitable(allocator, pool, bytes);
    if (*out_slice)
        return KILN_OK;
    TRY(pages_shrink(allocator, pool, worth_keeping(allocator, bytes)));
    if (allocator_shares_allowance(allocator))
        TRY(pages_shrink(allocator, &allocator->host_pool,
                         allocator_room_beside(allocator, pool_bytes(pool) + bytes)));
    TRY(grow_in_budget(allocator, bytes, exact, out_slice));
    const uint64_t reserved = pool_bytes(pool);
    if (!*out_slice)
        TRY(pages_shrink(allocator, pool, 0));
    if (!*out_slice && pool_bytes(pool) < reserved)
        TRY(grow_in_budget(allocator, bytes, exact, out_slice));
    if (!*out_slice)
        *out_slice = take_any(allocator, pool, bytes);
    return KILN_OK;
}

static uint64_t occupied_bytes(struct allocator *allocator, struct pool *pool) {
    uint64_t bytes = 0;
    queue_lock(allocator->queue);
    pool_settle(pool);
    for (struct link *link = pool->pages.next; link != &pool->pages; link = link->next) {
        const struct page *page = CONTAINER_OF(link, struct page, link);
        bytes += page_is_empty(page) ? 0 : page->bytes;
    }
    queue_unlock(allocator->queue);
    return bytes;
}

kiln_status pages_get_host(struct allocator *allocator, uint64_t bytes, struct slice **out_slice) {
    struct pool *pool = &allocator->host_pool;
    *out_slice = take_suitable(allocator, pool, bytes);
    if (*out_slice)
        return KILN_OK;
    /* Pinning is slow, so empty pages stay unless they are most of the pool. */
    TRY(pages_shrink(allocator, pool, 2 * occupied_bytes(allocator, pool) + 256 * MIB));
    const kiln_status status =
        grow(allocator, pool, bytes, UINT64_MAX, LARGEST_SHARED_PAGE, out_slice);
    if (status != KILN_ERROR_OUT_OF_MEMORY)
        return status;
    residency_drop_stores(allocator);
    *out_slice = take_any(allocator, pool, bytes);
    if (*out_slice)
        return KILN_OK;
    TRY(pages_shrink(allocator, pool, 0));
    return grow(allocator, pool, bytes, UINT64_MAX, 0, out_slice);
}
