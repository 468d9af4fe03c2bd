#include "base/process.h"

#include "base/error.h"
#include "base/util.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

_Atomic enum process_state process_state;

static _Atomic(void (*)(void)) exit_hook;
static atomic_uint driver_calls;

void process_explain(void) {
    if (process_state == PROCESS_FORKED)
        error_format("Kiln cannot be used in a child of fork, since drivers and threads do not "
                     "survive it; exec first, or fork before using Kiln");
    else
        error_format("the process is exiting, and Kiln has shut down");
}

static void mark_forked(void) { process_state = PROCESS_FORKED; }
static void register_fork(void) { pthread_atfork(NULL, NULL, mark_forked); }

void process_watch_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork);
}

kiln_status process_enter_driver(void) {
    driver_calls++;
    if (process_state == PROCESS_RUNNING)
        return KILN_OK;
    driver_calls--;
    process_explain();
    return KILN_ERROR_UNAVAILABLE;
}

void process_leave_driver(void) { driver_calls--; }

static void shut_down(void) {
    void (*quiesce)(void) = exit_hook;
    enum process_state running = PROCESS_RUNNING;
    if (!quiesce || !atomic_compare_exchange_strong(&process_state, &running, PROCESS_EXITING))
        return;
    quiesce();
    const uint64_t deadline = deadline_after(PROCESS_EXIT_PATIENCE_NS);
    while (driver_calls && time_until(deadline))
        sleep_us(200);
}

static void shut_down_from_main(void *unused) {
    (void)unused;
    shut_down();
}

/* Drivers register exit handlers at any time (PoCL whenever it compiles), and those would run
 * before an earlier one of ours. `exit` runs its thread's destructors before them all, and on the
 * main thread nothing else runs those. */
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *module);
__attribute__((constructor)) static void watch_main_thread(void) {
    if (gettid() == getpid())
        __cxa_thread_atexit_impl(shut_down_from_main, NULL, (void *)&process_state);
}

void process_watch_exit(void (*quiesce)(void)) {
    exit_hook = quiesce;
    atexit(shut_down);
}

kiln_status process_start_thread(const char *name, void *(*run)(void *), void *argument) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    const int failure = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (failure)
        return error_set(KILN_ERROR_OUT_OF_MEMORY, "cannot start the thread %s: %s", name,
                         strerror(failure));
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return KILN_OK;
}
