/* XXH3, inlined so that libkiln needs no library for it. */
#ifndef KILN_BASE_HASH_H
#define KILN_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

struct digest {
    uint64_t low, high;
};

/* Extends `digest` by one field. Fields keep their borders: "ab", "c" differs from "a", "bc". */
void digest_add(struct digest *digest, const void *data, size_t bytes);

/* For hash tables. */
uint64_t hash_bytes(const void *data, size_t bytes);

#endif
