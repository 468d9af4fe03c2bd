#include "memory/staging.h"

#include "base/util.h"

#include <stdlib.h>

/* The list runs from the chunk that was taken from longest ago to the latest. */
struct chunk {
    struct link link;
    kiln_plugin_page *page;
    char *host;
    uint64_t used;
    uint32_t holders;
    struct uses uses;
};

static bool take_from(struct memory *memory, struct chunk *chunk, uint64_t bytes,
                      struct stage *out_stage) {
    if (!chunk->holders && uses_ended(memory->queue, chunk->uses)) {
        chunk->used = 0;
        chunk->uses = (struct uses){0};
    }
    if (bytes > CHUNK_BYTES - chunk->used)
        return false;
    *out_stage = (struct stage){chunk, {chunk->page, chunk->used}, chunk->host + chunk->used};
    chunk->used += round_up(bytes, 64);
    chunk->holders++;
    list_remove(&chunk->link);
    list_insert(&memory->chunks, &chunk->link);
    return true;
}

static bool take_free(struct memory *memory, uint64_t bytes, struct stage *out_stage) {
    queue_lock(memory->queue);
    struct link *link = memory->chunks.previous;
    while (link != &memory->chunks &&
           !take_from(memory, CONTAINER_OF(link, struct chunk, link), bytes, out_stage))
        link = link->previous;
    queue_unlock(memory->queue);
    return link != &memory->chunks;
}

/* The caller holds the state lock. */
static struct chunk *oldest_unheld(struct memory *memory) {
    for (struct link *link = memory->chunks.next; link != &memory->chunks; link = link->next)
        if (!CONTAINER_OF(link, struct chunk, link)->holders)
            return CONTAINER_OF(link, struct chunk, link);
    return NULL;
}

static kiln_status add_chunk(struct memory *memory) {
    struct queue *queue = memory->queue;
    TRY(queue_enter(queue));
    struct chunk *chunk = calloc(1, sizeof *chunk);
    void *host = NULL;
    const kiln_status status =
        chunk ? QUEUE_CALL(queue, allocate_page, KILN_PAGE_HOST, CHUNK_BYTES, &chunk->page, &host)
              : error_no_host_memory();
    queue_leave(queue);
    if (status != KILN_OK) {
        free(chunk);
        return status;
    }
    chunk->host = host;
    queue_lock(queue);
    list_insert(&memory->chunks, &chunk->link);
    memory->chunk_count++;
    queue_unlock(queue);
    return KILN_OK;
}

kiln_status staging_take(struct memory *memory, uint64_t bytes, bool insist,
                         struct stage *out_stage) {
    struct queue *queue = memory->queue;
    *out_stage = (struct stage){0};
    while (!take_free(memory, bytes, out_stage)) {
        TRY(queue_observe(queue));
        if (take_free(memory, bytes, out_stage))
            break;
        queue_lock(queue);
        const struct chunk *oldest = oldest_unheld(memory);
        const struct uses uses = oldest ? oldest->uses : (struct uses){0};
        const bool may_grow = memory->chunk_count < MAX_CHUNKS || (insist && !oldest);
        queue_unlock(queue);
        const kiln_status status = may_grow ? add_chunk(memory) : KILN_OK;
        if (may_grow && status == KILN_OK)
            continue;
        if (status != KILN_OK && status != KILN_ERROR_OUT_OF_MEMORY)
            return status;
        if (!insist || !oldest)
            return insist ? status : KILN_OK;
        TRY(uses_wait(queue, uses));
    }
    return KILN_OK;
}

void staging_give_back(struct memory *memory, const struct stage *stage, struct ticket ticket) {
    queue_lock(memory->queue);
    uses_add(&stage->chunk->uses, uses_of(ticket));
    stage->chunk->holders--;
    queue_unlock(memory->queue);
}

kiln_status staging_cleanup(struct memory *memory) {
    struct queue *queue = memory->queue;
    for (;;) {
        queue_lock(queue);
        struct chunk *chunk = oldest_unheld(memory);
        if (chunk) {
            list_remove(&chunk->link);
            memory->chunk_count--;
        }
        queue_unlock(queue);
        if (!chunk)
            return KILN_OK;
        const kiln_status status = uses_wait(queue, chunk->uses);
        if (status != KILN_OK) {
            queue_lock(queue);
            list_insert(&memory->chunks, &chunk->link);
            memory->chunk_count++;
            queue_unlock(queue);
            return status;
        }
        queue->slots->free_page(queue->device, chunk->page);
        free(chunk);
    }
}
