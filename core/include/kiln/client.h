/* A client is a device plus one in-order stream.
 *
 * Work that fails after its call returned sticks to its stream, and to every stream that uses what
 * that stream wrote from then on, or waits for its events. Each sync, read and event there returns
 * the failure until kiln_clear_error. */
#ifndef KILN_CLIENT_H
#define KILN_CLIENT_H

#include <kiln/device.h>

KILN_BEGIN_DECLS

typedef struct kiln_client kiln_client;

/* Gives the shared default client of the first device that `selector` allows and that opens. NULL
 * means KILN_BACKEND, else the best device. A device stays open until the process ends. */
KILN_CALL kiln_client_open(const char *selector, kiln_client **out_client);

/* Likewise for exactly this device, as from kiln_device_list or a service's `init`. */
KILN_CALL kiln_client_open_device(kiln_device_id device, kiln_client **out_client);

/* A client on the same device with a stream of its own. */
KILN_CALL kiln_client_new_stream(kiln_client *client, kiln_client **out_client);

KILN_EXPORT kiln_client *kiln_client_retain(kiln_client *client);
KILN_EXPORT void kiln_client_release(kiln_client *client);

/* NULL for NULL. */
KILN_EXPORT const kiln_device_info *kiln_client_device(const kiln_client *client);

/* Starts the queued work. */
KILN_CALL kiln_flush(kiln_client *client);

/* Waits for the stream's work so far. */
KILN_CALL kiln_sync(kiln_client *client);

/* Waits likewise, and forgets the stream's late failure. A lost device stays lost. */
KILN_EXPORT void kiln_clear_error(kiln_client *client);

KILN_END_DECLS

#endif
