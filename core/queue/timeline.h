/* Times each command for KILN_TRACE. The caller holds the channel, but for timeline_create. */
#ifndef KILN_QUEUE_TIMELINE_H
#define KILN_QUEUE_TIMELINE_H

#include "queue/queue.h"

/* Gives NULL when no trace is asked for. Until its first submit, `free` destroys it. */
KILN_MUST_USE kiln_status timeline_create(struct timeline **out_timeline);

/* Submits one command, and perhaps the fetch of the fault record, as a batch between timestamps. */
KILN_MUST_USE kiln_status timeline_submit(struct stream *stream, const kiln_command *commands,
                                          size_t count, const char *label, uint64_t value);

/* Writes out the spans that have ended, or all of them when the device is known to be idle. */
void timeline_collect(struct queue *queue, bool idle);

#endif
