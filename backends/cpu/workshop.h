/* A private folder for one shared object, and the process that may be writing it. An exit of the
 * program leaves neither behind. */
#ifndef KILN_CPU_WORKSHOP_H
#define KILN_CPU_WORKSHOP_H

#include <kiln/plugin.h>
#include <limits.h>
#include <sys/types.h>

struct workshop {
    struct workshop *next;
    char folder[PATH_MAX];
    char file[PATH_MAX]; /* not yet made; no other in this process has had this path */
    pid_t child;         /* while it runs */
};

/* Makes the folder within `parent`. The workshop must not move until it is closed. */
kiln_status cpu_open_workshop(struct workshop *workshop, const char *parent,
                              kiln_plugin_error *error);
void cpu_close_workshop(struct workshop *workshop);

/* Runs a program that reads the file `input` and writes its messages to `log`, and waits for it.
 * Returns an errno if it cannot start. */
int cpu_run_in_workshop(struct workshop *workshop, const char *const *arguments,
                        char *const *environment, int input, int log, bool *out_succeeded);

/* Whether the program is exiting, after which these fail. */
bool cpu_is_exiting(void);

/* Fails with KILN_ERROR_IO and "cannot ACTION PATH", for the errno `code`. */
kiln_status cpu_fail_with_errno(kiln_plugin_error *error, int code, const char *action,
                                const char *path);

#endif
