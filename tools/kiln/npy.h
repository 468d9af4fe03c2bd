/* NumPy's .npy files, versions 1 to 3. */
#ifndef KILN_TOOLS_NPY_H
#define KILN_TOOLS_NPY_H

#include "cli.h"

enum { NPY_MAX_RANK = 64 };

struct npy_shape {
    size_t rank;
    uint64_t sizes[NPY_MAX_RANK];
};

/* In memory an array is always in C order and the host's byte order. */
struct npy_array {
    struct npy_shape shape;
    kiln_type type;     /* OTHER for records, and for types that kernels lack */
    bool is_record;     /* a structured or void type */
    char type_name[32]; /* NumPy's, such as "float32" */
    size_t item_bytes, item_count;
    char *data; /* from malloc */
};

/* For a type that kernels lack, only the shape and the type's name are filled. */
outcome npy_read(const char *path, struct npy_array *out_array);

/* The items are to follow, in C order. */
void npy_print_header(FILE *out, kiln_type type, const struct npy_shape *shape);

/* Such as "float32". */
void npy_name_type(kiln_type type, char *out_name, size_t capacity);

#endif
