#include "memory/pool.h"

#include <stdlib.h>

struct bin {
    unsigned level, step;
};

/* The level is the size's highest bit, and the step its next POOL_STEP_BITS. */
static struct bin bin_of(uint64_t bytes) {
    const unsigned level = 63 - (unsigned)__builtin_clzll(bytes);
    return (struct bin){level, (unsigned)(bytes >> (level - POOL_STEP_BITS)) % POOL_STEPS};
}

static void add_free(struct pool *pool, struct slice *slice) {
    struct bins *bins = &pool->bins[slice->page->size_class];
    const struct bin bin = bin_of(slice->bytes);
    struct slice **head = &bins->heads[bin.level][bin.step];
    slice->is_free = true;
    slice->previous_free = NULL;
    slice->next_free = *head;
    if (*head)
        (*head)->previous_free = slice;
    *head = slice;
    bins->levels |= (uint64_t)1 << bin.level;
    bins->steps[bin.level] |= 1U << bin.step;
}

static void remove_free(struct pool *pool, struct slice *slice) {
    slice->is_free = false;
    if (slice->next_free)
        slice->next_free->previous_free = slice->previous_free;
    if (slice->previous_free) {
        slice->previous_free->next_free = slice->next_free;
        return;
    }
    struct bins *bins = &pool->bins[slice->page->size_class];
    const struct bin bin = bin_of(slice->bytes);
    bins->heads[bin.level][bin.step] = slice->next_free;
    if (!slice->next_free)
        bins->steps[bin.level] &= ~(1U << bin.step);
    if (!bins->steps[bin.level])
        bins->levels &= ~((uint64_t)1 << bin.level);
}

void pool_init(struct pool *pool) { list_init(&pool->pages); }

void pool_add_page(struct pool *pool, struct page *page) {
    page->first = (struct slice){.page = page, .bytes = page->bytes};
    list_insert(&pool->pages, &page->link);
    pool->class_bytes[page->size_class] += page->bytes;
    add_free(pool, &page->first);
}

void pool_remove_page(struct pool *pool, struct page *page) {
    remove_free(pool, &page->first);
    list_remove(&page->link);
    pool->class_bytes[page->size_class] -= page->bytes;
}

struct slice *pool_find(const struct pool *pool, enum size_class size_class, uint64_t bytes) {
    enum { OWN_BIN_TRIES = 4 };
    const struct bins *bins = &pool->bins[size_class];
    const struct bin bin = bin_of(bytes);
    /* Its own bin has slices that are too small as well, but also the exact fits. */
    struct slice *slice = bins->heads[bin.level][bin.step];
    for (int i = 0; slice && i < OWN_BIN_TRIES; i++, slice = slice->next_free)
        if (slice->bytes >= bytes)
            return slice;
    const uint32_t steps = bins->steps[bin.level] & ~1U << bin.step;
    if (steps)
        return bins->heads[bin.level][__builtin_ctz(steps)];
    const uint64_t levels = bins->levels & ~(uint64_t)1 << bin.level;
    if (!levels)
        return NULL;
    const int level = __builtin_ctzll(levels);
    return bins->heads[level][__builtin_ctz(bins->steps[level])];
}

bool pool_take(struct pool *pool, struct slice *slice, uint64_t bytes) {
    if (slice->bytes == bytes) {
        remove_free(pool, slice);
        return true;
    }
    struct slice *rest = pool->spare;
    if (rest)
        pool->spare = rest->next_free;
    else
        rest = malloc(sizeof *rest);
    if (!rest)
        return false;
    remove_free(pool, slice);
    *rest = *slice;
    rest->offset += bytes;
    rest->bytes -= bytes;
    rest->below = slice;
    if (rest->above)
        rest->above->below = rest;
    slice->above = rest;
    slice->bytes = bytes;
    add_free(pool, rest);
    return true;
}

/* Neither is in a bin. */
static void absorb_above(struct pool *pool, struct slice *slice) {
    struct slice *above = slice->above;
    slice->bytes += above->bytes;
    uses_add(&slice->uses, above->uses);
    slice->above = above->above;
    if (slice->above)
        slice->above->below = slice;
    above->next_free = pool->spare;
    pool->spare = above;
}

void pool_release(struct pool *pool, struct slice *slice, struct uses uses) {
    pool_settle(pool);
    slice->uses = uses;
    pool->last_released = slice;
}

void pool_settle(struct pool *pool) {
    struct slice *slice = pool->last_released;
    if (!slice)
        return;
    pool->last_released = NULL;
    if (slice->above && slice->above->is_free) {
        remove_free(pool, slice->above);
        absorb_above(pool, slice);
    }
    if (slice->below && slice->below->is_free) {
        slice = slice->below;
        remove_free(pool, slice);
        absorb_above(pool, slice);
    }
    add_free(pool, slice);
}

void pool_trim(struct pool *pool) {
    while (pool->spare) {
        struct slice *next = pool->spare->next_free;
        free(pool->spare);
        pool->spare = next;
    }
}
