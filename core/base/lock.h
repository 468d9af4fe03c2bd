/* A lock for short stretches that never block. Zero is unlocked.
 *
 * Giving it back is a plain store, since nobody is ever woken: a thread that finds it taken spins
 * for a while and then naps. Under contention that also lets one thread run on with warm caches,
 * where a mutex would pass the lock and its data from core to core. */
#ifndef KILN_BASE_LOCK_H
#define KILN_BASE_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

struct lock {
    atomic_bool is_held;
};

void lock_take_slowly(struct lock *lock);

static inline bool lock_try(struct lock *lock) {
    return !atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire);
}

static inline void lock_take(struct lock *lock) {
    if (!lock_try(lock))
        lock_take_slowly(lock);
}

static inline void lock_give(struct lock *lock) {
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

#endif
