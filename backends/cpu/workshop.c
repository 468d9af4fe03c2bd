#include "workshop.h"

#include <kiln/kit/support.h>

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The open workshops, so that an exit leaves no folder and no compiler behind. */
static struct {
    pthread_mutex_t lock;
    struct workshop *first;
    uint64_t opened;
    atomic_bool exiting;
    _Atomic pid_t process; /* which a forked child can tell from its own without the lock */
} workshops = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void clear_workshop(const struct workshop *workshop) {
    if (workshop->child > 0)
        kill(-workshop->child, SIGTERM);
    unlink(workshop->file);
    rmdir(workshop->folder);
}

__attribute__((destructor)) static void clear_workshops(void) {
    if (workshops.process != getpid())
        return;
    pthread_mutex_lock(&workshops.lock);
    workshops.exiting = true;
    for (const struct workshop *workshop = workshops.first; workshop; workshop = workshop->next)
        clear_workshop(workshop);
    pthread_mutex_unlock(&workshops.lock);
}

bool cpu_is_exiting(void) { return workshops.exiting; }

kiln_status cpu_fail_with_errno(kiln_plugin_error *error, int code, const char *action,
                                const char *path) {
    return kiln_kit_fail(error, KILN_ERROR_IO, 0, "cannot %s %s: %s", action, path, strerror(code));
}

kiln_status cpu_open_workshop(struct workshop *workshop, const char *parent,
                              kiln_plugin_error *error) {
    snprintf(workshop->folder, sizeof workshop->folder, "%s/kiln-XXXXXX", parent);
    workshop->child = 0;
    workshops.process = getpid();
    pthread_mutex_lock(&workshops.lock);
    const int code = workshops.exiting ? ECANCELED : mkdtemp(workshop->folder) ? 0 : errno;
    if (code == 0) {
        /* A folder's name may come again, and dlopen would then give the earlier kernel. */
        snprintf(workshop->file, sizeof workshop->file, "%s/%" PRIu64 "-kernel.so",
                 workshop->folder, workshops.opened++);
        workshop->next = workshops.first;
        workshops.first = workshop;
    }
    pthread_mutex_unlock(&workshops.lock);
    return code ? cpu_fail_with_errno(error, code, "make a folder in", parent) : KILN_OK;
}

void cpu_close_workshop(struct workshop *workshop) {
    pthread_mutex_lock(&workshops.lock);
    clear_workshop(workshop);
    struct workshop **link = &workshops.first;
    while (*link != workshop)
        link = &(*link)->next;
    *link = workshop->next;
    pthread_mutex_unlock(&workshops.lock);
}

/* The child gets a process group, default signals and no other open file. */
static int spawn(struct workshop *workshop, const char *const *arguments, char *const *environment,
                 int input, int log) {
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int code = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    for (int output = STDOUT_FILENO; code == 0 && output <= STDERR_FILENO; output++)
        code = posix_spawn_file_actions_adddup2(&files, log, output);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    if (code == 0)
        code = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif
    pthread_mutex_lock(&workshops.lock);
    if (code == 0)
        code = workshops.exiting ? ECANCELED
                                 : posix_spawn(&workshop->child, arguments[0], &files, &attributes,
                                               (char *const *)arguments, environment);
    pthread_mutex_unlock(&workshops.lock);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return code;
}

/* A program that ignores SIGCHLD, or reaps every child, hides the exit status. The child has
 * then ended all the same, and whether it left a file tells how. */
static bool wait_for_success(struct workshop *workshop) {
    int status = 0;
    while (waitpid(workshop->child, &status, 0) < 0 && errno == EINTR) {
    }
    pthread_mutex_lock(&workshops.lock);
    workshop->child = 0;
    pthread_mutex_unlock(&workshops.lock);
    return status == 0;
}

int cpu_run_in_workshop(struct workshop *workshop, const char *const *arguments,
                        char *const *environment, int input, int log, bool *out_succeeded) {
    const int code = spawn(workshop, arguments, environment, input, log);
    *out_succeeded = code == 0 && wait_for_success(workshop);
    return code;
}
