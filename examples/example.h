/* What the examples share. */
#ifndef KILN_EXAMPLES_EXAMPLE_H
#define KILN_EXAMPLES_EXAMPLE_H

#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>

/* An example ends at its first failure. */
static inline void check(kiln_status status) {
    if (status == KILN_OK)
        return;
    fprintf(stderr, "%s\n", kiln_last_error());
    exit(1);
}

static inline void require(bool condition, const char *otherwise) {
    if (!condition)
        check(kiln_fail(KILN_ERROR_INVALID_ARGUMENT, "%s", otherwise));
}

static inline void *allocate(size_t bytes) {
    void *memory = malloc(bytes);
    require(memory, "out of memory");
    return memory;
}

/* A whole number from the command line, or `otherwise` if the line ends before it. */
static inline size_t number_argument(int count, char **arguments, int index, size_t otherwise,
                                     size_t least, size_t most, const char *usage) {
    if (index >= count)
        return otherwise;
    char *end;
    const size_t number = strtoull(arguments[index], &end, 10);
    require(end != arguments[index] && !*end && number >= least && number <= most, usage);
    return number;
}

/* A kernel keeps its program alive, so the program can go at once. */
static inline kiln_kernel *load_kernel(kiln_client *gpu, kiln_program_desc source,
                                       const char *name) {
    kiln_program *program;
    kiln_kernel *kernel;
    check(kiln_program_create_with(gpu, &source, &program));
    check(kiln_program_kernel(program, name, &kernel));
    kiln_program_release(program);
    return kernel;
}

#endif
