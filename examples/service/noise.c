/* The library's state for each device lives in a service, so it needs no global table and no lock:
 * Kiln builds the state once, and runs the tasks that use it one at a time. */
#include "noise.h"

#include "noise_cl.h"

#include <stdlib.h>

struct generator {
    kiln_kernel *kernel;
    uint32_t position;
};

static kiln_status create_generator(kiln_device_id device, void **out_state,
                                    const void **out_utilities) {
    (void)out_utilities;
    struct generator *generator = calloc(1, sizeof *generator);
    if (!generator)
        return kiln_fail(KILN_ERROR_OUT_OF_MEMORY, "no memory for a generator");
    const kiln_program_desc source = noise_cl();
    kiln_client *client = NULL;
    kiln_program *program = NULL;
    kiln_status status = kiln_client_open_device(device, &client);
    if (status == KILN_OK)
        status = kiln_program_create_with(client, &source, &program);
    if (status == KILN_OK)
        status = kiln_program_kernel(program, "noise", &generator->kernel);
    kiln_program_release(program);
    kiln_client_release(client);
    if (status == KILN_OK)
        *out_state = generator;
    else
        free(generator);
    return status;
}

struct request {
    kiln_client *client;
    kiln_buffer *buffer;
};

static kiln_status fill(void *state, void *context) {
    struct generator *generator = state;
    const struct request *request = context;
    const size_t count = kiln_buffer_size(request->buffer) / sizeof(uint32_t);
    const uint32_t first = generator->position;
    generator->position += count;
    return kiln_launch(request->client, generator->kernel, kiln_grid1(count, 0),
                       KILN_ARGS(request->buffer, first));
}

kiln_status noise_fill(kiln_client *client, kiln_buffer *buffer) {
    static const kiln_service_type type = {"noise", create_generator};
    kiln_service *service;
    kiln_status status = kiln_service_open(kiln_client_device(client)->id, &type, &service);
    if (status == KILN_OK)
        status = kiln_service_submit_blocking(service, fill, &(struct request){client, buffer});
    kiln_service_release(service);
    return status;
}
