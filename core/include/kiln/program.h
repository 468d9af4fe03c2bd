/* Programs, compiled from OpenCL C, and their kernels. Both belong to the device. */
#ifndef KILN_PROGRAM_H
#define KILN_PROGRAM_H

#include <kiln/client.h>
#include <kiln/settings.h>

KILN_BEGIN_DECLS

typedef struct kiln_program kiln_program;
typedef struct kiln_kernel kiln_kernel;

typedef enum kiln_type KILN_OPEN_ENUM {
    KILN_TYPE_OTHER = 0, /* a struct, a union or void */
    KILN_TYPE_I8 = 1,
    KILN_TYPE_U8 = 2,
    KILN_TYPE_I16 = 3,
    KILN_TYPE_U16 = 4,
    KILN_TYPE_I32 = 5,
    KILN_TYPE_U32 = 6,
    KILN_TYPE_I64 = 7,
    KILN_TYPE_U64 = 8,
    KILN_TYPE_F16 = 9,
    KILN_TYPE_BF16 = 10, /* for tensors; kernels see its bits as ushort */
    KILN_TYPE_F32 = 11,
    KILN_TYPE_F64 = 12,
} kiln_type;

/* Such as "f32"; and its bytes, or 0 for OTHER. */
KILN_EXPORT const char *kiln_type_name(kiln_type type);
KILN_EXPORT size_t kiln_type_size(kiln_type type);

/* A file that `#include` finds before it looks on disk. Never changes size. */
typedef struct kiln_source_file {
    /* As the search would form it: the including file's or an -I folder, then the name. */
    const char *path;
    const char *text;
    size_t bytes;
} kiln_source_file;

/* A kernel in one backend's own code: PTX or a cubin, SPIR-V, or source for the OpenCL driver. On
 * that backend it replaces the source's kernel of its name, and takes that one's signature; others
 * ignore it. It is not checked, and it must not write through a pointer to const. Never changes
 * size.
 *
 * In SPIR-V the values are the push constants, in order: one of 16 bytes is aligned to 16, any
 * other to its largest power-of-two divisor up to 8. Buffers are storage buffers at bindings 0, 1,
 * ... of set 0, whose ranges may reach past their ends; or, in a module with no descriptors, 64-bit
 * device addresses among the values. The group size is the module's own, or set by specialisation
 * constants. */
typedef struct kiln_native_kernel {
    const char *backend; /* such as "cuda" */
    const char *name;
    const void *code;
    size_t code_bytes; /* 0: up to its NUL */
    const char *entry; /* its name in the code; NULL: `name` */
    /* For a kernel that the source lacks: its parameters, such as "global float *x, int n". */
    const char *parameters;
} kiln_native_kernel;

/* Zero is the default for each field but `source`. May grow at its end. */
typedef struct kiln_program_desc {
    const char *source;
    size_t source_bytes; /* 0: up to its NUL */
    const char *path;    /* names the source in messages, and its folder is searched for includes */
    const char *options; /* as OpenCL's: -D, -I, -cl-...; quotes and backslashes as in a shell */
    const char *const *option_words; /* more options, one word each, taken as they are */
    size_t option_word_count;
    const kiln_source_file *files;
    size_t file_count;
    uint64_t checks; /* kiln_checks */
    const kiln_native_kernel *native_kernels;
    size_t native_kernel_count;
} kiln_program_desc;
KILN_ASSERT_NO_TAIL_PADDING(kiln_program_desc, native_kernel_count);

/* Checks the source. Each kernel is compiled for the device at its first launch. */
KILN_CALL kiln_program_create(kiln_client *client, const char *source, const char *options,
                              kiln_program **out_program);
KILN_CALL kiln_program_create_sized(kiln_client *client, const kiln_program_desc *desc, size_t size,
                                    kiln_program **out_program);
KILN_MUST_USE static inline kiln_status kiln_program_create_with(kiln_client *client,
                                                                 const kiln_program_desc *desc,
                                                                 kiln_program **out_program) {
    return kiln_program_create_sized(client, desc, sizeof *desc, out_program);
}
KILN_EXPORT kiln_program *kiln_program_retain(kiln_program *program);
KILN_EXPORT void kiln_program_release(kiln_program *program);

/* These texts live as long as the program. A name past the end is NULL; no warnings is "". */
KILN_EXPORT size_t kiln_program_kernel_count(const kiln_program *program);
KILN_EXPORT const char *kiln_program_kernel_name(const kiln_program *program, size_t index);
KILN_EXPORT const char *kiln_program_warnings(const kiln_program *program);

/* An unknown name is KILN_ERROR_INVALID_ARGUMENT, and a kernel that uses what Kiln or the device
 * lacks KILN_ERROR_UNSUPPORTED. The kernel keeps its program alive. */
KILN_CALL kiln_program_kernel(kiln_program *program, const char *name, kiln_kernel **out_kernel);
KILN_EXPORT kiln_kernel *kiln_kernel_retain(kiln_kernel *kernel);
KILN_EXPORT void kiln_kernel_release(kiln_kernel *kernel);

typedef enum kiln_parameter_kind KILN_OPEN_ENUM {
    KILN_PARAMETER_VALUE = 0,
    KILN_PARAMETER_BUFFER = 1, /* a __global or __constant pointer */
    KILN_PARAMETER_LOCAL = 2,  /* a __local pointer */
} kiln_parameter_kind;

/* The type is that of the value, or of what the pointer points to. May grow at its end. */
typedef struct kiln_parameter_info {
    const char *name;
    const char *type_name; /* such as "float4" or "struct body" */
    kiln_parameter_kind kind;
    kiln_type type; /* of one lane */
    uint32_t lanes; /* 1 for all but vectors; 3 lanes take the room of 4 */
    uint32_t bytes; /* 1 for void */
    uint32_t alignment;
    bool is_const; /* points to const or __constant */
} kiln_parameter_info;

/* May grow at its end. */
typedef struct kiln_kernel_info {
    const char *name;
    uint32_t parameter_count;
    uint32_t required_group_size[3]; /* zeros if any will do */
    uint32_t max_group_items;        /* a launch may still find that registers allow fewer */
    uint32_t local_bytes;            /* its own __local variables, arguments apart */
} kiln_kernel_info;

/* These live as long as the kernel. NULL for NULL, and past the end. */
KILN_EXPORT const kiln_kernel_info *kiln_kernel_describe(const kiln_kernel *kernel);
KILN_EXPORT const kiln_parameter_info *kiln_kernel_parameter(const kiln_kernel *kernel,
                                                             size_t index);

/* What kiln_compile gives, until kiln_compiled_free. May grow at its end. */
typedef struct kiln_compiled {
    const void *code; /* followed by a NUL */
    size_t code_bytes;
    const char *warnings;
    const char *const *files; /* the paths of the included files, each once */
    size_t file_count;
} kiln_compiled;

/* Compiles with no device: the kernel named, or all for NULL, for a typical group size. `target` is
 * "BACKEND" or "BACKEND:CHIP" for that backend's code, "ir" for the IR as text, or NULL to check
 * only. */
KILN_CALL kiln_compile_sized(const kiln_program_desc *desc, size_t size, const char *kernel,
                             const char *target, kiln_compiled **out_compiled);
KILN_MUST_USE static inline kiln_status kiln_compile(const kiln_program_desc *desc,
                                                     const char *kernel, const char *target,
                                                     kiln_compiled **out_compiled) {
    return kiln_compile_sized(desc, sizeof *desc, kernel, target, out_compiled);
}
/* Takes NULL. */
KILN_EXPORT void kiln_compiled_free(kiln_compiled *compiled);

KILN_END_DECLS

#endif
