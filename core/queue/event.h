/* Events, for the layers that make them. */
#ifndef KILN_QUEUE_EVENT_H
#define KILN_QUEUE_EVENT_H

#include "base/references.h"
#include "queue/queue.h"

#include <kiln/event.h>

struct kiln_event {
    references references;
    struct ticket ticket;
    /* Host work that belongs to the event. The first thread to see the ticket end runs it, once;
     * `arrived` is false if the device was lost. */
    void (*finish)(void *context, bool arrived);
    void *context;
    pthread_mutex_t lock;
    bool finished;
};

/* An event that holds the stream. The caller sets its ticket's value before anyone else sees it. */
KILN_MUST_USE kiln_status event_create(struct stream *stream, kiln_event **out_event);

/* Has the event finished with no further call, and then runs `callback`, unless that is NULL. */
KILN_MUST_USE kiln_status event_watch(kiln_event *event, kiln_event_fn *callback, void *context);

#endif
