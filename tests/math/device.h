/* Runs a kernel that maps each item's input to its output. A failure ends the process. */
#ifndef KILN_TESTS_MATH_DEVICE_H
#define KILN_TESTS_MATH_DEVICE_H

#include <kiln/kiln.h>
#include <stdio.h>

/* `write_body` gives the statements of a kernel whose `in` and `out` point to `in_type` and
 * `out_type`, and which has an `int choice`. */
kiln_kernel *map_compile(kiln_client *client, const char *in_type, const char *out_type,
                         void (*write_body)(FILE *text, const void *context), const void *context);

/* The sizes are those of one item's share. The caller frees the result. */
void *map_run(kiln_client *client, kiln_kernel *kernel, int choice, size_t items, const void *in,
              size_t in_bytes, size_t out_bytes);

bool has_f64(kiln_client *client);

#endif
