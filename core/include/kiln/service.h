/* Services: typed state that a device holds, one instance a type, until the process ends. A library
 * keeps its per-device state in one; Kiln's own compute server is another.
 *
 * Tasks of one device run one at a time, in order. Inside a task or `exclusive`, calls on the same
 * device run inline, and may enter its other services to any depth. Entering a service that the
 * thread already holds, or a wait for another device that would deadlock, is KILN_ERROR_BUSY. */
#ifndef KILN_SERVICE_H
#define KILN_SERVICE_H

#include <kiln/device.h>

KILN_BEGIN_DECLS

typedef struct kiln_service kiln_service;

/* Its address identifies the type, so it is static. Never changes size. */
typedef struct kiln_service_type {
    const char *name;
    /* Builds the state, as a task, and optionally the utilities: data that never changes again.
     * After a failure the next open tries again. NULL for a type that is only ever inserted. */
    kiln_status (*init)(kiln_device_id device, void **out_state, const void **out_utilities);
} kiln_service_type;

/* `context` must last until the task has run. kiln_fail gives a failure its message. */
typedef kiln_status kiln_task_fn(void *state, void *context);

/* Gets the device's service of this type, built on first use. */
KILN_CALL kiln_service_open(kiln_device_id device, const kiln_service_type *type,
                            kiln_service **out_service);
/* Adds one that the caller built; KILN_ERROR_ALREADY_EXISTS if the device has one. */
KILN_CALL kiln_service_insert(kiln_device_id device, const kiln_service_type *type, void *state,
                              const void *utilities, kiln_service **out_service);
KILN_EXPORT kiln_service *kiln_service_retain(kiln_service *service);
KILN_EXPORT void kiln_service_release(kiln_service *service);

/* These three take no lock. */
KILN_EXPORT kiln_device_id kiln_service_device_id(const kiln_service *service);
KILN_EXPORT const void *kiln_service_utilities(const kiln_service *service);
/* Whether kiln_service_submit runs the task before it returns. */
KILN_EXPORT bool kiln_service_is_blocking(const kiln_service *service);

/* Queues a task; the next flush of the service reports the first that failed. A full queue makes
 * the caller wait. What a task submits to a service that its thread holds runs after it, and there
 * a full queue is KILN_ERROR_BUSY. */
KILN_CALL kiln_service_submit(kiln_service *service, kiln_task_fn *task, void *context);
/* Runs a task after those queued, and returns its status. A failure leaves the service usable. */
KILN_CALL kiln_service_submit_blocking(kiln_service *service, kiln_task_fn *task, void *context);
/* Returns once the tasks and commands queued so far have been run or sent to the device. */
KILN_CALL kiln_service_flush(kiln_service *service);
/* Drains the queue, then runs `function` while no other thread reaches the device. No service is
 * held. */
KILN_CALL kiln_service_exclusive(kiln_service *service, kiln_status (*function)(void *context),
                                 void *context);

KILN_END_DECLS

#endif
