/* On a real GPU: kernels that start early, in chains and in graphs, still see all that the one
 * before them wrote, whichever multiprocessor wrote it. */
#include "support/test.h"

#include <stdlib.h>

/* `early` may start before its predecessor ends. `late` needs read-only loads, so it may not. */
static const char source[] =
    "#define FAR(i) in[(i * 4099 + 17) % n]\n"
    "kernel void early(global uint *out, global const uint *in, uint n, uint step) {"
    "    const uint i = get_global_id(0);"
    "    out[i] = in[i] * 3 + FAR(i) + (i ^ step);"
    "}"
    "kernel void late(global uint *out, global const uint *in, uint n, uint step) {"
    "    for (uint i = get_global_id(0); i < n; i += get_global_size(0))"
    "        out[i] = in[i] * 3 + FAR(i) + (i ^ step);"
    "}";

enum { STEPS = 600, GRAPH_STEPS = 30 };

static uint32_t *expected_result(uint32_t count) {
    uint32_t *in = calloc(count, sizeof *in);
    uint32_t *out = calloc(count, sizeof *out);
    for (uint32_t step = 0; step < STEPS; step++) {
        for (uint32_t i = 0; i < count; i++)
            out[i] = in[i] * 3 + in[(i * 4099 + 17) % count] + (i ^ step % GRAPH_STEPS);
        memcpy(in, out, count * sizeof *in);
    }
    free(out);
    return in;
}

START_TEST(each_launch_sees_the_one_before) {
    const uint32_t count = (const uint32_t[]){256, 16384, 1 << 18}[_i / 2];
    const size_t bytes = count * sizeof(uint32_t);
    kiln_kernel *kernels[] = {test_kernel(test_client, source, "late"),
                              test_kernel(test_client, source, "early")};
    kiln_buffer *buffers[2];
    kiln_graph *graph = NULL;
    uint32_t *result = calloc(1, bytes);
    for (int i = 0; i < 2; i++)
        ASSERT_OK(kiln_buffer_create(test_client, result, bytes, &buffers[i]));
    if (_i % 2)
        ASSERT_OK(kiln_graph_create(test_client, &graph));
    for (uint32_t step = 0; step < (graph ? GRAPH_STEPS : STEPS); step++) {
        kiln_kernel *kernel = kernels[step % 5 != 0];
        const kiln_grid grid = kiln_grid1(count, 128);
        kiln_buffer *out = buffers[1 - step % 2];
        kiln_buffer *in = buffers[step % 2];
        ASSERT_OK(graph ? kiln_graph_add_launch(graph, kernel, grid, KILN_ARGS(out, in, count, step))
                        : kiln_launch(test_client, kernel, grid, KILN_ARGS(out, in, count, step % GRAPH_STEPS)));
    }
    for (int run = 0; graph && run < STEPS / GRAPH_STEPS; run++)
        ASSERT_OK(kiln_graph_run(graph));
    ASSERT_OK(kiln_read(test_client, buffers[0], 0, result, bytes));
    uint32_t *expected = expected_result(count);
    ck_assert(memcmp(result, expected, bytes) == 0);
    free(expected);
    free(result);
    kiln_graph_release(graph);
    for (int i = 0; i < 2; i++) {
        kiln_buffer_release(buffers[i]);
        kiln_kernel_release(kernels[i]);
    }
}
END_TEST

int main(void) {
    Suite *suite = suite_create("cuda chains");
    tcase_add_loop_test(test_case(suite, "chains"), each_launch_sees_the_one_before, 0, 6);
    return test_run_on_backend(suite);
}
