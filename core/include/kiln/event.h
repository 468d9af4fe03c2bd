/* An event is a point in a stream. Waiting and polling flush first. */
#ifndef KILN_EVENT_H
#define KILN_EVENT_H

#include <kiln/client.h>

KILN_BEGIN_DECLS

typedef struct kiln_event kiln_event;

/* Marks the stream's work so far. */
KILN_CALL kiln_event_record(kiln_client *client, kiln_event **out_event);

/* Gives the work's status, or KILN_ERROR_TIMEOUT. `timeout_ns` may be KILN_FOREVER. */
KILN_CALL kiln_event_wait(kiln_event *event, uint64_t timeout_ns);

/* Does not wait. Gives the work's status once it is done, and KILN_OK until then. */
KILN_CALL kiln_event_poll(kiln_event *event, bool *out_done);

/* Orders the client's later work after the event. For an event of another device the call waits. */
KILN_CALL kiln_client_wait_event(kiln_client *client, kiln_event *event);

/* On failure kiln_last_error() has the message. It may call Kiln. */
typedef void kiln_event_fn(void *context, kiln_status status);

/* Runs `callback` once, on a thread of Kiln's, when the work has ended, well or not. The callbacks
 * of one stream run one at a time, in the order of their events. kiln_clear_error does not
 * hide a failure from a callback that is already attached. */
KILN_CALL kiln_event_on_complete(kiln_event *event, kiln_event_fn *callback, void *context);

KILN_EXPORT kiln_event *kiln_event_retain(kiln_event *event);
KILN_EXPORT void kiln_event_release(kiln_event *event);

KILN_END_DECLS

#endif
