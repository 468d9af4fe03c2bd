/* Runs an embedded kernel, and prints the device and the result. Valid as C and as C++. */
#include "scale_cl.h"

#include <kiln/kiln.h>
#include <stdio.h>

/* One of the core's private names, which a program is free to use. */
int log_message;

int main(void) {
    kiln_program_desc source = scale_cl();
    source.options = "-DSIGN=-1";
    kiln_client *client = NULL;
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    kiln_buffer *buffer = NULL;
    int value = 0;
    if (kiln_client_open(NULL, &client) || kiln_program_create_with(client, &source, &program) ||
        kiln_program_kernel(program, "scale", &kernel) ||
        kiln_buffer_empty(client, sizeof value, &buffer) ||
        kiln_launch(client, kernel, kiln_grid1(1, 0), KILN_ARGS(buffer, 5)) ||
        kiln_read(client, buffer, 0, &value, sizeof value)) {
        fprintf(stderr, "%s\n", kiln_last_error());
        return 1;
    }
    printf("%s %d\n", kiln_client_device(client)->selector, value);
    return 0;
}
