/* Reference counts of public handles. */
#ifndef KILN_BASE_REFERENCES_H
#define KILN_BASE_REFERENCES_H

#include "base/process.h"

typedef _Atomic uint64_t references;

static inline void references_add(references *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* Whether the caller must now destroy the object. At exit and after fork nothing is destroyed. */
static inline bool references_drop(references *count) {
    return process_running() && (atomic_load_explicit(count, memory_order_acquire) == 1 ||
                                 atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1);
}

#endif
