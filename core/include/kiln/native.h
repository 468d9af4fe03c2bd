/* Working beside code that uses the backend's own API. What a backend lacks is
 * KILN_ERROR_UNSUPPORTED.
 *
 * Kiln shares CUDA's primary context, and leaves the caller's current context as it found it.
 * Vulkan's queue needs a lock that only Kiln has: submit to it inside kiln_service_exclusive. */
#ifndef KILN_NATIVE_H
#define KILN_NATIVE_H

#include <kiln/buffer.h>

KILN_BEGIN_DECLS

/* The handle stays Kiln's. A stream's lives as long as the client. */
KILN_CALL kiln_native_handle(kiln_client *client, kiln_native_kind kind, uint64_t *out_handle);

/* Never changes size. */
typedef struct kiln_native_memory {
    uint64_t handle; /* CUdeviceptr, host address, cl_mem or VkBuffer */
    uint64_t offset; /* Kiln gives 0 with the first two */
    uint64_t bytes;
} kiln_native_memory;

/* Pins the buffer and gives its resource. What is put on the client's native stream from now on
 * runs after the client's work so far, and after all of Kiln's that uses the buffer. On the CPU,
 * whose streams have no handle, sync before touching the memory. */
KILN_CALL kiln_buffer_lend(kiln_client *client, kiln_buffer *buffer,
                           kiln_native_memory *out_memory);

/* Ends one loan. What is on the client's native stream by now counts as a write to the buffer, so
 * Kiln's later work follows it. The loan ends even if the call fails. */
KILN_CALL kiln_buffer_take_back(kiln_client *client, kiln_buffer *buffer);

/* Makes a buffer of memory that others own, with no copy. It is never evicted, and is outside the
 * budget. What is on the client's native stream by now counts as its last write. Streams are
 * ordered by the buffer, not by the memory: use two imports of one range on one stream.
 *
 * `release` may be NULL. It runs once the buffer is released and its work has ended, as a task of
 * the device: on any thread, and by the next sync or cleanup. It never runs if this call fails, or
 * once the device is lost. A VkBuffer needs storage, transfer and device address usage, and
 * indirect usage to give group counts. */
KILN_CALL kiln_buffer_import(kiln_client *client, kiln_native_memory memory,
                             void (*release)(void *context), void *context,
                             kiln_buffer **out_buffer);

KILN_END_DECLS

#endif
