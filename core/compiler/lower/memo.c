/* What lowering remembers about nodes of the tree, which it may not write to: a hash table. */
#include "compiler/lower/lower.h"

struct memo_key {
    uintptr_t kind, scope, key;
};

struct memo {
    struct memo_key key;
    void *record; /* NULL if the entry is free */
};

static struct memo *find(const struct lowering *lowering, const struct memo_key *key) {
    const size_t mask = lowering->memo_capacity - 1;
    size_t index = hash_bytes(key, sizeof *key) & mask;
    while (lowering->memos[index].record &&
           memcmp(&lowering->memos[index].key, key, sizeof *key) != 0)
        index = (index + 1) & mask;
    return &lowering->memos[index];
}

static void grow(struct lowering *lowering) {
    const struct memo *old = lowering->memos;
    const size_t old_capacity = lowering->memo_capacity;
    lowering->memo_capacity = max_u64(64, 2 * old_capacity);
    lowering->memos = ARENA_ARRAY(lowering->arena, struct memo, lowering->memo_capacity);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].record)
            *find(lowering, &old[i].key) = old[i];
}

void *lower_memo(struct lowering *lowering, enum memo_kind kind, const void *scope, const void *key,
                 size_t bytes) {
    if (2 * lowering->memo_count >= lowering->memo_capacity)
        grow(lowering);
    const struct memo_key whole = {kind, (uintptr_t)scope, (uintptr_t)key};
    struct memo *memo = find(lowering, &whole);
    if (!memo->record) {
        *memo = (struct memo){whole, arena_allocate(lowering->arena, 1, bytes)};
        lowering->memo_count++;
    }
    return memo->record;
}
