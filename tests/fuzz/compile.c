/* A libFuzzer target: checks its input as a program, and lowers the first kernels. Besides crashes,
 * it stops at a failure that has no place in the source, which would be the compiler's own. */
#include "compiler/compiler.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { KERNELS_LOWERED = 2 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int __wrap_stat(const char *path, struct stat *out);

/* No #include reaches the disk. */
int __wrap_stat(const char *path, struct stat *out) {
    (void)path;
    (void)out;
    errno = ENOENT;
    return -1;
}

static void check_failure(kiln_status status) {
    if (status == KILN_OK ||
        (status != KILN_ERROR_DRIVER && !strstr(error_message(), "internal error")))
        return;
    fprintf(stderr, "%s\n", error_message());
    abort();
}

static void lower(const struct unit *unit, size_t kernel, uint32_t features, size_t choice) {
    const struct signature *signature = unit_kernel(unit, kernel);
    const kiln_target target = {.size = sizeof target,
                                .features = features,
                                .subgroup_size = features & KILN_FEATURE_SUBGROUPS ? 32 : 0,
                                .max_group_items = 1024,
                                .max_group_size = {1024, 1024, 64},
                                .max_local_bytes = 48 << 10,
                                .max_argument_bytes = 4096};
    struct variant_key key = {.group_size = {64, 1, 1},
                              .checks = choice % 3 ? KILN_CHECKS_REPORT : KILN_CHECKS_OFF,
                              .flags = choice % 5 ? VARIANT_SMALL_BUFFERS : VARIANT_WIDE_GRID};
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        key.local_bytes[i] = signature->parameters[i].kind == KILN_PARAMETER_LOCAL ? 256 : 0;
    struct lowered *lowered = NULL;
    check_failure(lowered_create(unit, kernel, &key, &target, &lowered));
    lowered_destroy(lowered);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char header[] = "#pragma once\n#define SQUARE(x) ((x) * (x))\n";
    static const kiln_source_file file = {"a.h", header, sizeof header - 1};
    const kiln_program_desc desc = {.source = size ? (const char *)data : "",
                                    .source_bytes = size,
                                    .files = &file,
                                    .file_count = 1};
    const uint32_t features =
        size % 8 ? KILN_FEATURE_F64 | KILN_FEATURE_ATOMIC64 | KILN_FEATURE_SUBGROUPS : 0;
    struct unit *unit = NULL;
    check_failure(unit_create(&desc, features, &unit));
    for (size_t i = 0; unit && i < unit_kernel_count(unit) && i < KERNELS_LOWERED; i++)
        if (!unit_kernel(unit, i)->refusal)
            lower(unit, i, features, size);
    unit_destroy(unit);
    return 0;
}
