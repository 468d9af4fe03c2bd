/* Buffers and transfers. A buffer belongs to its device, and any of the device's clients may use
 * it: streams that share one are ordered by Kiln. Zero bytes is fine everywhere, and a NULL buffer
 * is an empty one. */
#ifndef KILN_BUFFER_H
#define KILN_BUFFER_H

#include <kiln/event.h>

KILN_BEGIN_DECLS

typedef struct kiln_buffer kiln_buffer;

/* 128-byte aligned, with undefined contents. */
KILN_CALL kiln_buffer_empty(kiln_client *client, size_t bytes, kiln_buffer **out_buffer);
KILN_CALL kiln_buffer_create(kiln_client *client, const void *data, size_t bytes,
                             kiln_buffer **out_buffer);
/* Shares a range of `buffer`, from any byte, and keeps it alive. */
KILN_CALL kiln_buffer_view(kiln_buffer *buffer, size_t offset, size_t bytes,
                           kiln_buffer **out_view);
KILN_EXPORT size_t kiln_buffer_size(const kiln_buffer *buffer);
KILN_EXPORT kiln_buffer *kiln_buffer_retain(kiln_buffer *buffer);
KILN_EXPORT void kiln_buffer_release(kiln_buffer *buffer);

/* In stream order. `data` is the caller's again on return, so a large write may wait for earlier
 * work. */
KILN_CALL kiln_write(kiln_client *client, kiln_buffer *buffer, size_t offset, const void *data,
                     size_t bytes);
/* Returns when `data` is filled, which it is even after a late failure. */
KILN_CALL kiln_read(kiln_client *client, kiln_buffer *buffer, size_t offset, void *data,
                    size_t bytes);
/* The ranges must not overlap. One buffer may be of another device, and the call then waits. */
KILN_CALL kiln_copy(kiln_client *client, kiln_buffer *to, size_t to_offset, kiln_buffer *from,
                    size_t from_offset, size_t bytes);
/* Repeats a pattern of any size that divides `bytes`, from any offset. */
KILN_CALL kiln_fill(kiln_client *client, kiln_buffer *buffer, size_t offset, size_t bytes,
                    const void *pattern, size_t pattern_bytes);

/* One range of a buffer, and its place on the host. Never changes size. */
typedef struct kiln_transfer {
    kiln_buffer *buffer;
    size_t offset;
    void *data;
    size_t bytes;
} kiln_transfer;

/* Start several transfers in stream order. Each `data` is Kiln's until the event is complete. With
 * memory from kiln_host_allocate they never wait; with other memory they wait for whatever does not
 * fit the free staging memory. */
KILN_CALL kiln_write_async(kiln_client *client, const kiln_transfer *transfers, size_t count,
                           kiln_event **out_event);
KILN_CALL kiln_read_async(kiln_client *client, const kiln_transfer *transfers, size_t count,
                          kiln_event **out_event);

KILN_END_DECLS

#endif
