#include "base/lock.h"

#include "base/util.h"

enum { FIRST_PAUSE_NS = 250, LONGEST_PAUSE_NS = 16000, NAP_US = 20 };

void lock_take_slowly(struct lock *lock) {
    uint64_t pause_ns = FIRST_PAUSE_NS;
    do {
        if (pause_ns > LONGEST_PAUSE_NS) {
            sleep_us(NAP_US); /* the holder may be waiting for this core */
            continue;
        }
        const uint64_t deadline = deadline_after(pause_ns);
        while (time_until(deadline))
            continue;
        pause_ns *= 2;
    } while (atomic_load_explicit(&lock->is_held, memory_order_relaxed) || !lock_try(lock));
}
