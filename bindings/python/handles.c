/* Python objects to and from Kiln's handles and shapes. */
#include "binding.h"

#define DEFINE_HANDLE(kind)                                                                        \
    static void destroy_##kind(PyObject *capsule) {                                                \
        kiln_##kind##_release(PyCapsule_GetPointer(capsule, "kiln." #kind));                       \
        return_imports();                                                                          \
    }                                                                                              \
    PyObject *wrap_##kind(kiln_status status, kiln_##kind *handle) {                               \
        if (status != KILN_OK)                                                                     \
            return raise_status(status);                                                           \
        PyObject *capsule = PyCapsule_New(handle, "kiln." #kind, destroy_##kind);                  \
        if (!capsule)                                                                              \
            kiln_##kind##_release(handle);                                                         \
        return capsule;                                                                            \
    }                                                                                              \
    int to_##kind(PyObject *capsule, void *out_handle) {                                           \
        return (*(kiln_##kind **)out_handle = PyCapsule_GetPointer(capsule, "kiln." #kind)) !=     \
               NULL;                                                                               \
    }
HANDLE_KINDS(DEFINE_HANDLE)

int to_sizes(PyObject *tuple, void *out_sizes) {
    struct sizes *sizes = memset(out_sizes, 0, sizeof *sizes);
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > KILN_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "there can be at most %d axes, not %zd", KILN_MAX_RANK,
                     count);
    for (; !PyErr_Occurred() && sizes->count < count; sizes->count++) {
        const long long size = PyLong_AsLongLong(PyTuple_GetItem(tuple, sizes->count));
        if (size < 0 && !PyErr_Occurred())
            PyErr_Format(PyExc_ValueError, "a size cannot be %lld", size);
        sizes->values[sizes->count] = (uint64_t)size;
    }
    return !PyErr_Occurred();
}

PyObject *set_item(PyObject *tuple, size_t index, PyObject *item) {
    if (item && PyTuple_SetItem(tuple, (Py_ssize_t)index, item) == 0)
        return tuple;
    Py_DECREF(tuple);
    return NULL;
}
