/* Two streams, a graph, a profile and transfers, on four buffers of which three fit. */
#include "faults/workload.h"

#include "base/error.h"

enum { WORDS = 4096, BYTES = WORDS * 4, BUFFERS = 4 };

struct handles {
    kiln_client *client, *stream;
    kiln_program *program;
    kiln_kernel *kernel;
    kiln_buffer *buffers[BUFFERS], *view;
    kiln_graph *graph;
    kiln_profile *profile;
    kiln_event *event;
    void *pinned;
    uint32_t first[WORDS], last[WORDS];
};

static kiln_status set_up(struct handles *h) {
    TRY(kiln_memory_set_budget(h->client, 3 * BYTES));
    TRY(kiln_client_new_stream(h->client, &h->stream));
    TRY(kiln_program_create(h->client,
                            "kernel void add(global uint *to, global const uint *from) {"
                            "    to[get_global_id(0)] += from[get_global_id(0)] * FACTOR; }",
                            "-DFACTOR=2", &h->program));
    TRY(kiln_program_kernel(h->program, "add", &h->kernel));
    TRY(kiln_host_allocate(h->client, BYTES, &h->pinned));
    for (uint32_t i = 0; i < WORDS; i++)
        h->first[i] = i;
    TRY(kiln_buffer_create(h->client, h->first, BYTES, &h->buffers[0]));
    for (uint32_t i = 1; i < BUFFERS; i++) {
        TRY(kiln_buffer_empty(h->client, BYTES, &h->buffers[i]));
        TRY(kiln_fill(h->stream, h->buffers[i], 0, BYTES, &i, sizeof i));
    }
    return kiln_buffer_view(h->buffers[3], 0, BYTES, &h->view);
}

static kiln_status compute(struct handles *h) {
    kiln_buffer **b = h->buffers;
    const kiln_grid grid = kiln_grid1(WORDS, 0);
    TRY(kiln_profile_start(h->client, &h->profile));
    TRY(kiln_launch(h->client, h->kernel, grid, KILN_ARGS(b[1], b[0]))); /* 1 + 2i */
    TRY(kiln_launch(h->stream, h->kernel, grid, KILN_ARGS(b[2], b[1]))); /* 4 + 4i */
    TRY(kiln_graph_create(h->client, &h->graph));
    TRY(kiln_graph_add_launch(h->graph, h->kernel, grid, KILN_ARGS(h->view, b[2]))); /* 11 + 8i */
    TRY(kiln_graph_add_copy(h->graph, b[0], 0, b[3], 0, BYTES));
    TRY(kiln_graph_run(h->graph));
    TRY(kiln_profile_elapsed(h->profile, &(uint64_t){0}));
    const kiln_transfer reads[] = {{b[0], 0, h->first, BYTES}, {b[1], 0, h->pinned, BYTES}};
    TRY(kiln_read_async(h->stream, reads, 2, &h->event));
    TRY(kiln_event_wait(h->event, KILN_FOREVER));
    return kiln_read(h->client, b[2], 0, h->last, BYTES);
}

kiln_status workload_run(kiln_client *client, bool *out_right) {
    static struct handles h;
    h = (struct handles){client};
    kiln_status status = set_up(&h);
    if (status == KILN_OK)
        status = compute(&h);
    *out_right = status == KILN_OK;
    for (uint32_t i = 0; *out_right && i < WORDS; i++)
        *out_right = h.first[i] == 11 + 8 * i && ((uint32_t *)h.pinned)[i] == 1 + 2 * i &&
                     h.last[i] == 4 + 4 * i;
    kiln_event_release(h.event);
    kiln_profile_release(h.profile);
    kiln_program_release(h.program);
    kiln_client_release(h.stream);
    for (size_t i = 0; i < BUFFERS; i++)
        kiln_buffer_release(h.buffers[i]);
    kiln_buffer_release(h.view);
    kiln_graph_release(h.graph);
    kiln_kernel_release(h.kernel);
    kiln_host_free(client, h.pinned);
    h = (struct handles){0}; /* so that a leak checker misses nothing */
    return status;
}
