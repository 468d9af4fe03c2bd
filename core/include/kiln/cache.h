/* The disk cache of compiled kernels and tuning results (KILN_CACHE_DIR, KILN_CACHE_LIMIT). Both
 * calls are safe while other threads and processes use the cache. */
#ifndef KILN_CACHE_H
#define KILN_CACHE_H

#include <kiln/status.h>

KILN_BEGIN_DECLS

/* May grow at its end. */
typedef struct kiln_cache_stats {
    char path[4096]; /* the folder, which need not exist yet; "" when the cache is off */
    uint64_t kernel_count;
    uint64_t tuning_count;
    uint64_t bytes;
    uint64_t limit_bytes;
} kiln_cache_stats;
KILN_ASSERT_NO_TAIL_PADDING(kiln_cache_stats, limit_bytes);

KILN_CALL kiln_cache_usage_sized(kiln_cache_stats *out_stats, size_t size);
KILN_MUST_USE static inline kiln_status kiln_cache_usage(kiln_cache_stats *out_stats) {
    return kiln_cache_usage_sized(out_stats, sizeof *out_stats);
}

/* Removes every entry, and no other file. */
KILN_CALL kiln_cache_clear(void);

KILN_END_DECLS

#endif
