/* What `fork` and `exit` do to the library. */
#ifndef KILN_BASE_PROCESS_H
#define KILN_BASE_PROCESS_H

#include <kiln/types.h>
#include <pthread.h>
#include <stdatomic.h>

enum process_state { PROCESS_RUNNING, PROCESS_EXITING, PROCESS_FORKED };
extern _Atomic enum process_state process_state;

static inline bool process_running(void) {
    return atomic_load_explicit(&process_state, memory_order_relaxed) == PROCESS_RUNNING;
}

/* Sets the message for a process that is not running. */
void process_explain(void);

/* Public functions call this before they take any lock. */
KILN_MUST_USE static inline kiln_status process_check(void) {
    if (process_running())
        return KILN_OK;
    process_explain();
    return KILN_ERROR_UNAVAILABLE;
}

/* Called before the first plugin loads: from then on, calls fail in a forked child. */
void process_watch_fork(void);

/* Has `quiesce`, always the same function, run once at exit, before the exit handlers of the
 * drivers that are loaded by now. */
void process_watch_exit(void (*quiesce)(void));

/* Brackets driver calls that are made outside a device's channel: exit waits for them. */
KILN_MUST_USE kiln_status process_enter_driver(void);
void process_leave_driver(void);

/* How long exit waits for any one thing. */
#define PROCESS_EXIT_PATIENCE_NS ((uint64_t)30 * 1000 * 1000 * 1000)

/* Starts a detached thread with every signal blocked, so that the program's threads get them. */
KILN_MUST_USE kiln_status process_start_thread(const char *name, void *(*run)(void *),
                                               void *argument);

#endif
