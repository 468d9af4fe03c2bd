/* kiln._native: Kiln's handles as capsules, and plain functions for the classes in Python. */
#ifndef KILN_PYTHON_BINDING_H
#define KILN_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <kiln/kiln.h>
#include <stdlib.h>
#include <string.h>

#define BINDING(name) PyObject *name(PyObject *module __attribute__((unused)), PyObject *arguments)

/* Defines a function whose one argument is a handle, called `handle`. */
#define ON_HANDLE(name, kind)                                                                      \
    static PyObject *name(kiln_##kind *handle);                                                    \
    BINDING(py_##name) {                                                                           \
        kiln_##kind *handle = NULL;                                                                \
        return PyArg_ParseTuple(arguments, "O&", to_##kind, &handle) ? name(handle) : NULL;        \
    }                                                                                              \
    static PyObject *name(kiln_##kind *handle)

/* Makes a call that may wait without the GIL, and gives its status. */
#define WITHOUT_GIL(call)                                                                          \
    __extension__({                                                                                \
        PyThreadState *thread_state = PyEval_SaveThread();                                         \
        const kiln_status call_status = (call);                                                    \
        PyEval_RestoreThread(thread_state);                                                        \
        call_status;                                                                               \
    })

/* Raises kiln.Error with the thread's message, and gives NULL. */
PyObject *raise_status(kiln_status status);
/* None, or that. */
PyObject *none_or_raise(kiln_status status);

/* For each kind of handle, `wrap_` takes one over unless `status` is a failure, which it raises;
 * `to_` is a converter for "O&". */
#define HANDLE_KINDS(X) X(client) X(program) X(kernel) X(tensor) X(profile)
#define DECLARE_HANDLE(kind)                                                                       \
    PyObject *wrap_##kind(kiln_status status, kiln_##kind *handle);                                \
    int to_##kind(PyObject *capsule, void *out_handle);
HANDLE_KINDS(DECLARE_HANDLE)

/* A converter from a tuple of at most KILN_MAX_RANK sizes. */
struct sizes {
    uint32_t count;
    uint64_t values[KILN_MAX_RANK];
};
int to_sizes(PyObject *tuple, void *out_sizes);

/* Sets a new item, which is NULL after a failure. Gives the tuple, or frees it and gives NULL. */
PyObject *set_item(PyObject *tuple, size_t index, PyObject *item);

/* Gives imported memory that Kiln is done with back to its owners. Needs the GIL. */
void return_imports(void);

// clang-format off
#define FUNCTIONS(X) \
    X(devices) X(client_open) X(client_new_stream) X(client_device) X(client_flush) \
    X(client_sync) X(client_clear_error) X(client_native_stream) X(memory_usage) \
    X(memory_cleanup) X(profile_start) X(profile_end) X(profile_elapsed) X(program_create) \
    X(program_describe) X(program_kernel) X(kernel_parameters) X(launch) X(tensor_create) \
    X(tensor_describe) X(tensor_read) X(tensor_write) X(tensor_slice) X(tensor_transpose) \
    X(tensor_storage) X(dlpack_export) X(dlpack_import)
// clang-format on
#define DECLARE_FUNCTION(name) BINDING(py_##name);
FUNCTIONS(DECLARE_FUNCTION)

#endif
