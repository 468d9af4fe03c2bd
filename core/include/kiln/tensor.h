/* A tensor is a buffer with an element type, a shape and strides. Reads and writes take and give
 * packed, row-major host data, whatever the strides. A tensor never changes, though its contents
 * do. */
#ifndef KILN_TENSOR_H
#define KILN_TENSOR_H

#include <kiln/buffer.h>
#include <kiln/program.h>

KILN_BEGIN_DECLS

enum { KILN_MAX_RANK = 8 };

typedef struct kiln_tensor kiln_tensor;

typedef enum kiln_layout {
    KILN_LAYOUT_PACKED = 0,
    /* A row's bytes are rounded up to a multiple of their next power of two, clamped to 16..128. */
    KILN_LAYOUT_PITCHED = 1,
} kiln_layout;

/* Never changes size. */
typedef struct kiln_tensor_desc {
    kiln_type type;
    uint32_t rank; /* 0 is one element */
    uint64_t shape[KILN_MAX_RANK];
    kiln_layout layout;
    const void *data; /* NULL leaves the contents undefined */
} kiln_tensor_desc;

/* Makes `count` tensors in one allocation, each 128-byte aligned. */
KILN_CALL kiln_tensor_create(kiln_client *client, const kiln_tensor_desc *descs, size_t count,
                             kiln_tensor **out_tensors);

/* Sees a buffer as a tensor that starts at its first byte. `strides` count elements; NULL is
 * packed. */
KILN_CALL kiln_tensor_wrap(kiln_buffer *buffer, kiln_type type, uint32_t rank,
                           const uint64_t *shape, const uint64_t *strides,
                           kiln_tensor **out_tensor);

/* Views. A slice has `count` elements of one axis: `first`, `first + step` and so on. */
KILN_CALL kiln_tensor_slice(kiln_tensor *tensor, uint32_t axis, uint64_t first, uint64_t count,
                            uint64_t step, kiln_tensor **out_view);
KILN_CALL kiln_tensor_transpose(kiln_tensor *tensor, uint32_t axis, uint32_t other_axis,
                                kiln_tensor **out_view);

/* May grow at its end. */
typedef struct kiln_tensor_info {
    kiln_type type;
    uint32_t rank;
    uint64_t shape[KILN_MAX_RANK];
    uint64_t strides[KILN_MAX_RANK]; /* in elements */
    uint64_t element_count;
    kiln_buffer *buffer; /* from its first element to its last, for launches */
    bool is_packed;
} kiln_tensor_info;

/* It lives, and so does its buffer, as long as the tensor. NULL for NULL. */
KILN_EXPORT const kiln_tensor_info *kiln_tensor_describe(const kiln_tensor *tensor);

/* As kiln_read and kiln_write, for `count` whole tensors. A tensor whose strides make elements
 * share a place cannot be written. */
KILN_CALL kiln_tensor_read(kiln_client *client, kiln_tensor *const *tensors, void *const *data,
                           size_t count);
KILN_CALL kiln_tensor_write(kiln_client *client, kiln_tensor *const *tensors,
                            const void *const *data, size_t count);

KILN_EXPORT kiln_tensor *kiln_tensor_retain(kiln_tensor *tensor);
KILN_EXPORT void kiln_tensor_release(kiln_tensor *tensor);

KILN_END_DECLS

#endif
