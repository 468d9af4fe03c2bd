#include "device.h"

#include <err.h>
#include <stdlib.h>

enum { GROUP = 32 };

static void require(kiln_status status) {
    if (status != KILN_OK)
        errx(1, "%s", kiln_last_error());
}

kiln_kernel *map_compile(kiln_client *client, const char *in_type, const char *out_type,
                         void (*write_body)(FILE *text, const void *context), const void *context) {
    char *source = NULL;
    size_t bytes = 0;
    FILE *text = open_memstream(&source, &bytes);
    fprintf(text, "kernel void map(global const %s *in, global %s *out, int choice) {\n", in_type,
            out_type);
    write_body(text, context);
    fputs("}\n", text);
    fclose(text);

    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    /* Software drivers are slow to compile hundreds of checked stores. */
    const kiln_program_desc desc = {.source = source, .checks = KILN_CHECKS_OFF};
    require(kiln_program_create_with(client, &desc, &program));
    require(kiln_program_kernel(program, "map", &kernel));
    kiln_program_release(program);
    free(source);
    return kernel;
}

void *map_run(kiln_client *client, kiln_kernel *kernel, int choice, size_t items, const void *in,
              size_t in_bytes, size_t out_bytes) {
    /* Whole groups of one size, so that every launch takes the same compiled variant. */
    const size_t padded = (items + GROUP - 1) / GROUP * GROUP;
    kiln_buffer *input = NULL, *output = NULL;
    void *out = malloc(items * out_bytes);
    require(kiln_buffer_empty(client, padded * in_bytes, &input));
    require(kiln_buffer_empty(client, padded * out_bytes, &output));
    require(kiln_fill(client, input, 0, padded * in_bytes, "", 1));
    require(kiln_write(client, input, 0, in, items * in_bytes));
    require(
        kiln_launch(client, kernel, kiln_grid1(padded, GROUP), KILN_ARGS(input, output, choice)));
    require(kiln_read(client, output, 0, out, items * out_bytes));
    kiln_buffer_release(input);
    kiln_buffer_release(output);
    return out;
}

bool has_f64(kiln_client *client) {
    return kiln_client_device(client)->features & KILN_FEATURE_F64;
}
