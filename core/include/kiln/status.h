/* Errors and the version. */
#ifndef KILN_STATUS_H
#define KILN_STATUS_H

#include <kiln/types.h>

KILN_BEGIN_DECLS

#define KILN_VERSION "0.2.0"
#define KILN_VERSION_MAJOR 0
#define KILN_VERSION_MINOR 2
#define KILN_VERSION_PATCH 0

/* Declares a function that can fail. */
#define KILN_CALL KILN_EXPORT KILN_MUST_USE kiln_status

/* What the last failed call on this thread says: what failed, why, and what to do. Its wording may
 * change between versions. Never NULL; valid until the thread's next call. */
KILN_EXPORT const char *kiln_last_error(void);

/* For services and libraries on top of Kiln: sets that message, and gives `status`. */
KILN_EXPORT kiln_status kiln_fail(kiln_status status, const char *format, ...) KILN_PRINTF(2, 3);

/* Such as "KILN_ERROR_BUSY". */
KILN_EXPORT const char *kiln_status_name(kiln_status status);

/* The loaded library's KILN_VERSION. */
KILN_EXPORT const char *kiln_version(void);

KILN_END_DECLS

#endif
