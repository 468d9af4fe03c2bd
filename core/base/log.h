/* Messages for the log callback, or for standard error when KILN_LOG asks. */
#ifndef KILN_BASE_LOG_H
#define KILN_BASE_LOG_H

#include <kiln/types.h>

/* Runs the user's callback, so the caller holds no state lock. */
void log_message(kiln_log_level level, const char *format, ...) KILN_PRINTF(2, 3);

#endif
