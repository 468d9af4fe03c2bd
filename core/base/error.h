/* The calling thread's last error message. */
#ifndef KILN_BASE_ERROR_H
#define KILN_BASE_ERROR_H

#include <kiln/plugin.h>

enum { ERROR_MESSAGE_BYTES = 8192 }; /* longer messages are cut */

/* Sets the message. The arguments may include error_message(), to add context to it. Never
 * allocates. */
void error_format(const char *format, ...) KILN_PRINTF(1, 2);

/* Sets the message and gives `status`: `return error_set(KILN_ERROR_BUSY, "...")`. */
#define error_set(status, ...) (error_format(__VA_ARGS__), (kiln_status)(status))

#define error_no_host_memory() error_set(KILN_ERROR_OUT_OF_MEMORY, "the host is out of memory")

/* Sets the message to a slot's, after `context` unless that is NULL. */
void error_format_plugin(const char *context, const kiln_plugin_error *error);
#define error_from_plugin(status, context, error)                                                  \
    (error_format_plugin(context, error), (kiln_status)(status))

const char *error_message(void);
void error_clear(void);

/* Returns from the caller when a call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const kiln_status try_status = (call);                                                     \
        if (try_status != KILN_OK)                                                                 \
            return try_status;                                                                     \
    } while (0)

/* Returns from a public function when an argument is NULL. */
#define REQUIRE(argument)                                                                          \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return error_set(KILN_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #argument);  \
    } while (0)

#endif
