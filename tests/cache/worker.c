/* Compiles and runs twenty kernels on the default device, and prints a dot after each right result.
 * With an argument it stops for good after ten, for the test to kill. */
#include <kiln/kiln.h>
#include <stdio.h>
#include <unistd.h>

enum { KERNELS = 20 };

static bool run_kernel(kiln_client *client, kiln_buffer *buffer, int number) {
    char options[32];
    snprintf(options, sizeof options, "-DN=%d", number);
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    int result = -1;
    const bool ran = kiln_program_create(client, "kernel void k(global int *out) { *out = N * N; }",
                                         options, &program) == KILN_OK &&
                     kiln_program_kernel(program, "k", &kernel) == KILN_OK &&
                     kiln_launch(client, kernel, kiln_grid1(1, 0), KILN_ARGS(buffer)) == KILN_OK &&
                     kiln_read(client, buffer, 0, &result, sizeof result) == KILN_OK;
    kiln_kernel_release(kernel);
    kiln_program_release(program);
    return ran && result == number * number;
}

int main(int argc, char **argv) {
    (void)argv;
    kiln_client *client = NULL;
    kiln_buffer *buffer = NULL;
    bool right = kiln_client_open(NULL, &client) == KILN_OK &&
                 kiln_buffer_empty(client, sizeof(int), &buffer) == KILN_OK;
    for (int number = 0; right && number < KERNELS; number++) {
        if (argc > 1 && number == KERNELS / 2)
            pause();
        right = run_kernel(client, buffer, number);
        fputs(right ? "." : kiln_last_error(), stdout);
        fflush(stdout);
    }
    kiln_buffer_release(buffer);
    kiln_client_release(client);
    return right ? 0 : 1;
}
