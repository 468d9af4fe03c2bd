/* Checksummed files under KILN_CACHE_DIR, for compiled kernels and tuning results. Any thread or
 * process may use the cache at any time. Whatever goes wrong is a miss, and a line in the log. */
#ifndef KILN_CACHE_CACHE_H
#define KILN_CACHE_CACHE_H

#include "base/hash.h"

#include <stdbool.h>

enum cache_section { CACHE_KERNELS, CACHE_LAYOUTS, CACHE_TUNING };

bool cache_enabled(void);

/* Returns the entry from malloc, followed by a NUL, or NULL. */
void *cache_load(enum cache_section section, struct digest key, size_t *out_bytes);

/* Adds or replaces an entry, and drops the oldest when the cache is over its size. */
void cache_store(enum cache_section section, struct digest key, const void *data, size_t bytes);

#endif
