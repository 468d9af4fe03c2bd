/* The work through Kiln's ordinary calls, with its default settings. Each side has its own stream.
 */
#include "side.h"

#include <stdio.h>
#include <stdlib.h>

struct side {
    kiln_client *client;
    kiln_kernel *kernels[STEP_KERNELS];
    kiln_buffer *state, *scratch, *large;
    kiln_graph *graph;
    void *pinned;
};

static struct side *open_side(const kiln_device_info *device) {
    struct side *side = bench_allocate(1, sizeof *side);
    kiln_client *shared = NULL;
    kiln_program *program = NULL;
    BENCH_KILN(kiln_client_open(device->selector, &shared));
    BENCH_KILN(kiln_client_new_stream(shared, &side->client));
    kiln_client_release(shared);
    BENCH_KILN(kiln_program_create(side->client, step_source, NULL, &program));
    for (int i = 0; i < STEP_KERNELS; i++) {
        char name[16];
        snprintf(name, sizeof name, "step%d", i);
        BENCH_KILN(kiln_program_kernel(program, name, &side->kernels[i]));
    }
    kiln_program_release(program);
    BENCH_KILN(kiln_buffer_empty(side->client, STATE_BYTES, &side->state));
    BENCH_KILN(kiln_buffer_empty(side->client, STATE_BYTES, &side->scratch));
    return side;
}

static void close_side(struct side *side) {
    kiln_graph_release(side->graph);
    for (int i = 0; i < STEP_KERNELS; i++)
        kiln_kernel_release(side->kernels[i]);
    kiln_buffer_release(side->state);
    kiln_buffer_release(side->scratch);
    kiln_buffer_release(side->large);
    BENCH_KILN(kiln_host_free(side->client, side->pinned));
    kiln_client_release(side->client);
    free(side);
}

static void write_state(struct side *side, const uint32_t *words) {
    BENCH_KILN(kiln_write(side->client, side->state, 0, words, STATE_BYTES));
    BENCH_KILN(kiln_sync(side->client));
}

static void read_state(struct side *side, uint32_t *out_words) {
    BENCH_KILN(kiln_read(side->client, side->state, 0, out_words, STATE_BYTES));
}

static kiln_grid grid_of(struct step step) {
    return kiln_grid1(step.groups * STEP_GROUP_SIZE, STEP_GROUP_SIZE);
}

static void start(const struct side *side, struct step step, kiln_buffer *scratch) {
    BENCH_KILN(kiln_launch(side->client, side->kernels[step.kernel], grid_of(step),
                           KILN_ARGS(side->state, scratch, step.scalar)));
}

static void launch(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        start(side, steps[i], side->scratch);
    BENCH_KILN(kiln_sync(side->client));
}

static void launch_with_temporaries(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        kiln_buffer *temporary = NULL;
        BENCH_KILN(kiln_buffer_empty(side->client, STATE_BYTES, &temporary));
        start(side, steps[i], temporary);
        kiln_buffer_release(temporary);
    }
    BENCH_KILN(kiln_sync(side->client));
}

static void launch_and_sync(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        launch(side, &steps[i], 1);
}

static void record(struct side *side, const struct step *steps, size_t count) {
    BENCH_KILN(kiln_graph_create(side->client, &side->graph));
    for (size_t i = 0; i < count; i++)
        BENCH_KILN(kiln_graph_add_launch(side->graph, side->kernels[steps[i].kernel],
                                         grid_of(steps[i]),
                                         KILN_ARGS(side->state, side->scratch, steps[i].scalar)));
}

static void replay(struct side *side, size_t times) {
    for (size_t i = 0; i < times; i++)
        BENCH_KILN(kiln_graph_run(side->graph));
    BENCH_KILN(kiln_sync(side->client));
}

static void *prepare_transfers(struct side *side, size_t bytes) {
    BENCH_KILN(kiln_buffer_empty(side->client, bytes, &side->large));
    BENCH_KILN(kiln_host_allocate(side->client, bytes, &side->pinned));
    return side->pinned;
}

static void upload(struct side *side, const void *data) {
    BENCH_KILN(kiln_write(side->client, side->large, 0, data, kiln_buffer_size(side->large)));
    BENCH_KILN(kiln_sync(side->client));
}

static void download(struct side *side, void *data) {
    BENCH_KILN(kiln_read(side->client, side->large, 0, data, kiln_buffer_size(side->large)));
}

static void allocate_and_release(struct side *side, size_t bytes, size_t times) {
    for (size_t i = 0; i < times; i++) {
        kiln_buffer *buffer = NULL;
        BENCH_KILN(kiln_buffer_empty(side->client, bytes, &buffer));
        kiln_buffer_release(buffer);
    }
}

const struct side_api kiln_side = {
    .backend = "Kiln",
    .open = open_side,
    .close = close_side,
    .write_state = write_state,
    .read_state = read_state,
    .launch = launch,
    .launch_with_temporaries = launch_with_temporaries,
    .launch_and_sync = launch_and_sync,
    .launch_and_poll = launch_and_sync,
    .record = record,
    .replay = replay,
    .prepare_transfers = prepare_transfers,
    .upload = upload,
    .download = download,
    .allocate_and_release = allocate_and_release,
};
