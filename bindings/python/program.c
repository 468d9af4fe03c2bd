/* Programs, kernels and launches. */
#include "binding.h"

enum { MAX_ARGUMENTS = 64 };

BINDING(py_program_create) {
    kiln_client *client = NULL;
    kiln_program_desc desc = {0};
    Py_ssize_t bytes = 0, path_bytes = 0;
    int checks = 0;
    if (!PyArg_ParseTuple(arguments, "O&s#z#zi", to_client, &client, &desc.source, &bytes,
                          &desc.path, &path_bytes, &desc.options, &checks))
        return NULL;
    desc.source_bytes = (size_t)bytes;
    desc.checks = (uint64_t)checks;
    kiln_program *program = NULL;
    const kiln_status status = WITHOUT_GIL(kiln_program_create_with(client, &desc, &program));
    return wrap_program(status, program);
}

ON_HANDLE(program_describe, program) {
    PyObject *names = PyTuple_New((Py_ssize_t)kiln_program_kernel_count(handle));
    for (size_t i = 0; names && i < kiln_program_kernel_count(handle); i++)
        names = set_item(names, i, PyUnicode_FromString(kiln_program_kernel_name(handle, i)));
    return names ? Py_BuildValue("Ny", names, kiln_program_warnings(handle)) : NULL;
}

BINDING(py_program_kernel) {
    kiln_program *program = NULL;
    const char *name = NULL;
    if (!PyArg_ParseTuple(arguments, "O&s", to_program, &program, &name))
        return NULL;
    kiln_kernel *kernel = NULL;
    const kiln_status status = kiln_program_kernel(program, name, &kernel);
    return wrap_kernel(status, kernel);
}

ON_HANDLE(kernel_parameters, kernel) {
    static const char *const kinds[] = {"value", "buffer", "local"};
    const size_t count = kiln_kernel_describe(handle)->parameter_count;
    PyObject *parameters = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; parameters && i < count; i++) {
        const kiln_parameter_info *parameter = kiln_kernel_parameter(handle, i);
        parameters = set_item(parameters, i,
                              Py_BuildValue("ssssIIN", parameter->name, parameter->type_name,
                                            kinds[parameter->kind], kiln_type_name(parameter->type),
                                            parameter->lanes, parameter->bytes,
                                            PyBool_FromLong(parameter->is_const)));
    }
    return parameters;
}

/* An int, a float, a tensor, None, a value's bytes, or a tuple with the size of local memory. */
static kiln_arg to_argument(PyObject *object) {
    if (PyFloat_Check(object))
        return kiln_arg_float(PyFloat_AsDouble(object));
    if (PyLong_Check(object)) {
        int overflow = 0;
        const long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
        return overflow ? kiln_arg_uint(PyLong_AsUnsignedLongLong(object)) : kiln_arg_int(value);
    }
    if (PyBytes_Check(object))
        return kiln_value(PyBytes_AsString(object), (size_t)PyBytes_Size(object));
    if (PyTuple_Check(object) && PyTuple_Size(object) == 1)
        return kiln_local(PyLong_AsSize_t(PyTuple_GetItem(object, 0)));
    kiln_tensor *tensor = NULL;
    return kiln_arg_buffer(object != Py_None && to_tensor(object, &tensor)
                               ? kiln_tensor_describe(tensor)->buffer
                               : NULL);
}

BINDING(py_launch) {
    kiln_client *client = NULL;
    kiln_kernel *kernel = NULL;
    struct sizes global, local;
    PyObject *list = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O!", to_client, &client, to_kernel, &kernel, to_sizes,
                          &global, to_sizes, &local, &PyList_Type, &list))
        return NULL;
    const Py_ssize_t count = PyList_Size(list);
    if (global.count < 1 || global.count > 3 || (local.count && local.count != global.count))
        return PyErr_Format(PyExc_ValueError,
                            "a grid has 1 to 3 axes, and its local size as many; got %u and %u",
                            global.count, local.count);
    kiln_grid grid = {.dimensions = global.count};
    memcpy(grid.global, global.values, sizeof grid.global);
    memcpy(grid.local, local.values, sizeof grid.local);
    kiln_arg args[MAX_ARGUMENTS]; /* Kiln refuses more by their count alone */
    for (Py_ssize_t i = 0; i < count && i < MAX_ARGUMENTS; i++) {
        args[i] = to_argument(PyList_GetItem(list, i));
        if (PyErr_Occurred())
            return NULL;
    }
    return none_or_raise(WITHOUT_GIL(kiln_launch(client, kernel, grid, args, (size_t)count)));
}
