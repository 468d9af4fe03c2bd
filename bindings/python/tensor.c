/* Tensors. */
#include "binding.h"

BINDING(py_tensor_create) {
    kiln_client *client = NULL;
    const char *type_name = NULL;
    struct sizes shape;
    if (!PyArg_ParseTuple(arguments, "O&sO&", to_client, &client, &type_name, to_sizes, &shape))
        return NULL;
    kiln_tensor_desc desc = {.type = KILN_TYPE_F64, .rank = shape.count};
    while (desc.type != KILN_TYPE_OTHER && strcmp(kiln_type_name(desc.type), type_name) != 0)
        desc.type--;
    memcpy(desc.shape, shape.values, sizeof desc.shape);
    kiln_tensor *tensor = NULL;
    const kiln_status status = WITHOUT_GIL(kiln_tensor_create(client, &desc, 1, &tensor));
    return wrap_tensor(status, tensor);
}

static PyObject *tuple_of(const uint64_t *values, uint32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (uint32_t i = 0; tuple && i < count; i++)
        tuple = set_item(tuple, i, PyLong_FromUnsignedLongLong(values[i]));
    return tuple;
}

ON_HANDLE(tensor_describe, tensor) {
    const kiln_tensor_info *info = kiln_tensor_describe(handle);
    return Py_BuildValue("sNNN", kiln_type_name(info->type), tuple_of(info->shape, info->rank),
                         tuple_of(info->strides, info->rank), PyBool_FromLong(info->is_packed));
}

static PyObject *transfer(PyObject *arguments, bool reads) {
    kiln_client *client = NULL;
    kiln_tensor *tensor = NULL;
    Py_buffer host;
    if (!PyArg_ParseTuple(arguments, reads ? "O&O&w*" : "O&O&y*", to_client, &client, to_tensor,
                          &tensor, &host))
        return NULL;
    const kiln_tensor_info *info = kiln_tensor_describe(tensor);
    const size_t bytes = info->element_count * kiln_type_size(info->type);
    const kiln_status status =
        (size_t)host.len != bytes
            ? kiln_fail(KILN_ERROR_INVALID_ARGUMENT, "the tensor has %zu bytes, but the array %zd",
                        bytes, host.len)
            : WITHOUT_GIL(reads ? kiln_tensor_read(client, &tensor, &host.buf, 1)
                                : kiln_tensor_write(client, &tensor, &(const void *){host.buf}, 1));
    PyBuffer_Release(&host);
    return none_or_raise(status);
}

BINDING(py_tensor_read) { return transfer(arguments, true); }
BINDING(py_tensor_write) { return transfer(arguments, false); }

BINDING(py_tensor_slice) {
    kiln_tensor *tensor = NULL, *view = NULL;
    struct sizes range; /* axis, first, count, step */
    if (!PyArg_ParseTuple(arguments, "O&O&", to_tensor, &tensor, to_sizes, &range))
        return NULL;
    const kiln_status status = kiln_tensor_slice(tensor, (uint32_t)range.values[0], range.values[1],
                                                 range.values[2], range.values[3], &view);
    return wrap_tensor(status, view);
}

BINDING(py_tensor_transpose) {
    kiln_tensor *tensor = NULL, *view = NULL;
    int axis = 0, other_axis = 0;
    if (!PyArg_ParseTuple(arguments, "O&ii", to_tensor, &tensor, &axis, &other_axis))
        return NULL;
    const kiln_status status =
        kiln_tensor_transpose(tensor, (uint32_t)axis, (uint32_t)other_axis, &view);
    return wrap_tensor(status, view);
}

ON_HANDLE(tensor_storage, tensor) {
    const kiln_tensor_info *info = kiln_tensor_describe(handle);
    const uint64_t count = kiln_buffer_size(info->buffer) / kiln_type_size(info->type);
    kiln_tensor *view = NULL;
    const kiln_status status = kiln_tensor_wrap(info->buffer, info->type, 1, &count, NULL, &view);
    return wrap_tensor(status, view);
}
