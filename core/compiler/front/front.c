/* The table of names, and the list of warnings. */
#include "compiler/front/front.h"

static void grow_buckets(struct front *front) {
    const size_t count = front->bucket_count ? front->bucket_count * 4 : 512;
    struct symbol **buckets = ARENA_ARRAY(front->scratch, struct symbol *, count);
    for (size_t i = 0; i < front->bucket_count; i++) {
        while (front->buckets[i]) {
            struct symbol *symbol = front->buckets[i];
            front->buckets[i] = symbol->next;
            symbol->next = buckets[symbol->hash & (count - 1)];
            buckets[symbol->hash & (count - 1)] = symbol;
        }
    }
    front->buckets = buckets;
    front->bucket_count = count;
}

struct symbol *front_symbol(struct front *front, const char *name, size_t length) {
    if (front->symbol_count == front->bucket_count)
        grow_buckets(front);
    const uint64_t hash = hash_bytes(name, length);
    struct symbol **bucket = &front->buckets[hash & (front->bucket_count - 1)];
    for (struct symbol *old = *bucket; old; old = old->next)
        if (old->hash == hash && old->length == length && memcmp(old->name, name, length) == 0)
            return old;
    struct symbol *symbol = ARENA_NEW(front->scratch, struct symbol);
    symbol->name = arena_copy(front->arena, name, length);
    symbol->length = (uint32_t)length;
    symbol->hash = hash;
    symbol->next = *bucket;
    front->symbol_count++;
    return *bucket = symbol;
}

void front_warn(struct front *front, struct location at, const char *format, ...) {
    if (front->flags & BUILD_NO_WARNINGS || front->warning_count > MAX_WARNINGS)
        return;
    const char *text = "further warnings are not shown";
    if (front->warning_count++ < MAX_WARNINGS) {
        const bool fails = front->flags & BUILD_WARNINGS_FAIL;
        va_list arguments;
        va_start(arguments, format);
        text = diagnostic_vformat(front->scratch, at, fails ? "error (-Werror)" : "warning", format,
                                  arguments);
        va_end(arguments);
        if (fails)
            diagnostic_raise(front->scratch, text);
    }
    for (; *text; text++)
        VECTOR_PUSH(front->scratch, &front->warnings, *text);
    VECTOR_PUSH(front->scratch, &front->warnings, '\n');
}

bool word_is_listed(const char *list, const char *word, size_t length) {
    while (*list) {
        const size_t listed = (size_t)(strchrnul(list, ' ') - list);
        if (listed == length && memcmp(list, word, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}
