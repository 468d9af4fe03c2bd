/* Cuts pages into slices, in constant time: two-level segregated fit with coalescing. It only keeps
 * the books, on the host; the caller gets and frees the pages, and holds the state lock. */
#ifndef KILN_MEMORY_POOL_H
#define KILN_MEMORY_POOL_H

#include "base/list.h"
#include "queue/queue.h"

enum {
    SLICE_ALIGNMENT = 128,
    POOL_LEVELS = 64,
    POOL_STEP_BITS = 5,
    POOL_STEPS = 1 << POOL_STEP_BITS
};

/* Small slices have pages of their own, so that one that lives long cannot hold a large page. */
enum size_class { SIZE_SMALL, SIZE_LARGE, SIZE_CLASSES };

struct slice {
    struct page *page;
    uint64_t offset, bytes;
    struct uses uses; /* of its earlier users: the next is ordered after them */
    bool is_free;
    struct slice *below, *above; /* its neighbours in the page */
    struct slice *previous_free, *next_free;
};

struct page {
    struct link link;
    kiln_plugin_page *handle;
    char *host;
    uint64_t bytes;
    enum size_class size_class;
    struct slice first; /* merging keeps the lower slice, so this one lasts */
};

struct bins {
    uint64_t levels;
    uint32_t steps[POOL_LEVELS];
    struct slice *heads[POOL_LEVELS][POOL_STEPS];
};

struct pool {
    struct link pages;
    struct bins bins[SIZE_CLASSES];
    uint64_t class_bytes[SIZE_CLASSES];
    struct slice *spare;         /* unused records */
    struct slice *last_released; /* not yet free, in case its size is wanted next; or NULL */
};

static inline enum size_class size_class_of(uint64_t bytes) {
    return bytes <= 1 << 20 ? SIZE_SMALL : SIZE_LARGE;
}
static inline uint64_t pool_bytes(const struct pool *pool) {
    return pool->class_bytes[SIZE_SMALL] + pool->class_bytes[SIZE_LARGE];
}
static inline bool page_is_empty(const struct page *page) {
    return page->first.is_free && !page->first.above;
}
static inline kiln_plugin_place slice_place(const struct slice *slice) {
    return (kiln_plugin_place){slice->page->handle, slice->offset};
}

/* `pool` is zeroed. */
void pool_init(struct pool *pool);

/* Adds a page whose `handle`, `host`, `bytes` and `size_class` are set, or takes an empty one out.
 */
void pool_add_page(struct pool *pool, struct page *page);
void pool_remove_page(struct pool *pool, struct page *page);

/* A free slice of at least `bytes`, among the smallest, or NULL. */
struct slice *pool_find(const struct pool *pool, enum size_class size_class, uint64_t bytes);

/* Takes the first `bytes`, a multiple of SLICE_ALIGNMENT, of a free slice. False when the host is
 * out of memory. */
KILN_MUST_USE bool pool_take(struct pool *pool, struct slice *slice, uint64_t bytes);

/* Returns a slice to the pool. Its next user is ordered after `uses`. Never allocates. */
void pool_release(struct pool *pool, struct slice *slice, struct uses uses);

/* Frees the last released slice. Call it before looking for free slices or empty pages. */
void pool_settle(struct pool *pool);

/* Frees the unused records. */
void pool_trim(struct pool *pool);

#endif
