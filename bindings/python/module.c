/* The module, and its exception. */
#include "binding.h"

static PyObject *error_type;

PyObject *raise_status(kiln_status status) {
    const char *text = kiln_last_error();
    PyObject *error = PyObject_CallFunction(
        error_type, "N", PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"));
    PyObject *name = error ? PyUnicode_FromString(kiln_status_name(status)) : NULL;
    if (name && PyObject_SetAttrString(error, "status", name) == 0)
        PyErr_SetObject(error_type, error);
    Py_XDECREF(name);
    Py_XDECREF(error);
    return NULL;
}

PyObject *none_or_raise(kiln_status status) {
    return status == KILN_OK ? Py_NewRef(Py_None) : raise_status(status);
}

#define METHOD(name) {#name, py_##name, METH_VARARGS, NULL},
static PyMethodDef methods[] = {FUNCTIONS(METHOD){NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kiln._native", NULL, -1, methods};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    error_type = PyErr_NewExceptionWithDoc(
        "kiln.Error", "A failed call. `status` names its kiln_status.", PyExc_RuntimeError, NULL);
    PyObject *module = error_type ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "Error", error_type) < 0 ||
                   PyModule_AddStringConstant(module, "version", kiln_version()) < 0))
        Py_CLEAR(module);
    return module;
}
