/* OpenCL C as a user sees it, on one backend. */
#include "language/language.h"

#include <stdio.h>

bool on_cpu(void) { return strcmp(kiln_client_device(test_client)->id.backend, "cpu") == 0; }

kiln_program *open_program(const char *name, const char *options) {
    char source[128];
    snprintf(source, sizeof source, "#include \"language/kernels/%s\"\n", name);
    const kiln_program_desc desc = {.source = source, .path = "./test.cl", .options = options};
    kiln_program *program;
    ASSERT_OK(kiln_program_create_with(test_client, &desc, &program));
    return program;
}

kiln_buffer *buffer_of(const void *data, size_t bytes) {
    kiln_buffer *buffer;
    ASSERT_OK(kiln_buffer_create(test_client, data, bytes, &buffer));
    return buffer;
}

int main(void) {
    Suite *suite = suite_create("language");
    add_behaviour_tests(suite);
    add_check_tests(suite);
    add_launch_tests(suite);
    add_limit_tests(suite);
    return test_run_on_backend(suite);
}
