/* What the commands of `kiln` share. A function that returns an `outcome` other than SUCCEEDED has
 * already said why. A command returns its outcome, which is the exit status. */
#ifndef KILN_TOOLS_CLI_H
#define KILN_TOOLS_CLI_H

#include <kiln/kiln.h>
#include <stdio.h>

typedef enum outcome { SUCCEEDED = 0, FAILED = 1, WRONG_USAGE = 2 } outcome;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const outcome try_outcome = (call);                                                        \
        if (try_outcome != SUCCEEDED)                                                              \
            return try_outcome;                                                                    \
    } while (0)

/* `argv[0]` is the command's name. */
outcome command_devices(int argc, char **argv);
outcome command_compile(int argc, char **argv);
outcome command_run(int argc, char **argv);
outcome command_conform(int argc, char **argv);
outcome command_cache(int argc, char **argv);

/* Prints a line on standard error, and returns `result`. */
outcome complain(outcome result, const char *format, ...) KILN_PRINTF(2, 3);

/* Reports a library call that failed. */
outcome check(kiln_status status);

/* Likewise for a call that took `selector`: a malformed one is wrong usage. */
outcome check_selector(kiln_status status, const char *selector);

/* Reports what getopt_long, given an option string that starts with "-:", refused. */
outcome bad_option(int option, char **argv);

/* Zeroed memory. Ends the program with FAILED when there is none. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

/* Reads a decimal count from the start of `text`. Returns its end, or NULL. */
const char *parse_count(const char *text, uint64_t *out_count);

/* The contents are from malloc, and followed by a NUL. */
outcome read_file(const char *path, char **out_contents, size_t *out_bytes);

/* Creates or replaces a file with `head` and then `body`. */
outcome write_file(const char *path, const void *head, size_t head_bytes, const void *body,
                   size_t body_bytes);

/* Prints a size such as "1.5 GiB" on standard output. */
void print_bytes(uint64_t bytes);

/* Lists the devices of all backends but those that `selector`, or KILN_BACKEND for NULL, excludes.
 * The array is from malloc, whatever the result. */
kiln_status list_every_device(const char *selector, const kiln_device_info ***out_devices,
                              size_t *out_count);

#endif
