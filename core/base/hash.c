#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void digest_add(struct digest *digest, const void *data, size_t bytes) {
    const XXH128_hash_t field = XXH3_128bits(data, bytes);
    const uint64_t chain[] = {digest->low, digest->high, field.low64, field.high64};
    const XXH128_hash_t result = XXH3_128bits(chain, sizeof chain);
    *digest = (struct digest){result.low64, result.high64};
}

uint64_t hash_bytes(const void *data, size_t bytes) { return XXH3_64bits(data, bytes); }
