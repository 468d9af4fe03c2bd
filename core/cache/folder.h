/* The cache's folders: where they are, which files in them are Kiln's, and how many may stay. */
#ifndef KILN_CACHE_FOLDER_H
#define KILN_CACHE_FOLDER_H

#include "base/settings.h"
#include "cache/cache.h"

/* An entry's name is its key in hexadecimal. While it is written, a suffix follows. */
enum { CACHE_KEY_DIGITS = 32, CACHE_NAME_BYTES = 64 };
#define CACHE_PARTIAL_SUFFIX ".partial-"

struct cache_root {
    char path[SETTING_BYTES]; /* "" when the cache is off */
    uint64_t limit_bytes;
};

KILN_MUST_USE kiln_status cache_root_find(struct cache_root *out_root);

/* Opens a section's folder, first making it if `create`. Otherwise a missing one is NOT_FOUND. */
KILN_MUST_USE kiln_status cache_root_open(const struct cache_root *root, enum cache_section section,
                                          bool create, int *out_folder);

/* Notes that `bytes` were added, and drops the least recently used entries when over the limit. */
KILN_MUST_USE kiln_status cache_root_grew(const struct cache_root *root, uint64_t bytes);

#endif
