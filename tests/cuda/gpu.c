/* What only a real GPU can show of the CUDA backend. */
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

/* In chains and in graphs, and whichever multiprocessor wrote it. */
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
        ASSERT_OK(graph
                      ? kiln_graph_add_launch(graph, kernel, grid, KILN_ARGS(out, in, count, step))
                      : kiln_launch(test_client, kernel, grid,
                                    KILN_ARGS(out, in, count, step % GRAPH_STEPS)));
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

/* Runs one group of 64 over a buffer that holds 0 to 63, and gives its first word. */
static uint32_t first_word_after(kiln_kernel *kernel) {
    uint32_t words[64];
    for (uint32_t i = 0; i < 64; i++)
        words[i] = i;
    kiln_buffer *buffer = NULL;
    ASSERT_OK(kiln_buffer_create(test_client, words, sizeof words, &buffer));
    for (int i = 0; i < 301; i++) /* enough to be chained */
        ASSERT_OK(kiln_launch(test_client, kernel, kiln_grid1(64, 64), KILN_ARGS(buffer, 2)));
    ASSERT_OK(kiln_read(test_client, buffer, 0, words, sizeof words));
    kiln_buffer_release(buffer);
    kiln_kernel_release(kernel);
    return words[0];
}

START_TEST(local_memory_goes_past_48_kibibytes) {
    static const char reverse[] = "kernel void reverse(global uint *words, uint n) {"
                                  "    local uint large[64 * 240], small[64];"
                                  "    const uint i = get_local_id(0);"
                                  "    large[240 * i + 239] = words[i];"
                                  "    small[i] = n;"
                                  "    barrier(CLK_LOCAL_MEM_FENCE);"
                                  "    words[i] = large[240 * (63 - i) + 239] + small[63 - i];"
                                  "}";
    if (kiln_client_device(test_client)->max_local_bytes >= 64 << 10)
        ck_assert_uint_eq(first_word_after(test_kernel(test_client, reverse, "reverse")), 63 + 602);
}
END_TEST

START_TEST(a_native_kernel_is_launched_like_any_other) {
    static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                              ".visible .entry add(.param .u64 words, .param .u32 n) {"
                              "    .reg .u64 address; .reg .u32 value;"
                              "    ld.param.u64 address, [words]; ld.param.u32 value, [n];"
                              "    red.global.add.u32 [address], value; ret;"
                              "}";
    const kiln_native_kernel native = {"cuda", "add", ptx,
                                       .parameters = "global uint *words, uint n"};
    const kiln_program_desc desc = {"", .native_kernels = &native, .native_kernel_count = 1};
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    ASSERT_OK(kiln_program_create_with(test_client, &desc, &program));
    ASSERT_OK(kiln_program_kernel(program, "add", &kernel));
    kiln_program_release(program);
    ck_assert_uint_eq(first_word_after(kernel), 301 * 64 * 2);
}
END_TEST

START_TEST(lent_memory_can_be_imported) {
    const uint32_t words[] = {5, 6};
    kiln_buffer *buffer = NULL;
    kiln_buffer *imported = NULL;
    kiln_native_memory memory;
    ASSERT_OK(kiln_buffer_create(test_client, words, sizeof words, &buffer));
    ASSERT_OK(kiln_buffer_lend(test_client, buffer, &memory));
    ASSERT_OK(kiln_buffer_import(test_client, memory, NULL, NULL, &imported));
    uint32_t word = 0;
    ASSERT_OK(kiln_read(test_client, imported, 4, &word, sizeof word));
    ck_assert_uint_eq(word, 6);
    kiln_buffer_release(imported);
    memory.handle = (uintptr_t)words;
    ASSERT_FAILS(kiln_buffer_import(test_client, memory, NULL, NULL, &imported),
                 KILN_ERROR_INVALID_ARGUMENT, "not memory of CUDA device");
    ASSERT_OK(kiln_buffer_take_back(test_client, buffer));
    kiln_buffer_release(buffer);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("cuda gpu");
    TCase *tests = test_case(suite, "gpu");
    tcase_add_loop_test(tests, each_launch_sees_the_one_before, 0, 6);
    tcase_add_test(tests, local_memory_goes_past_48_kibibytes);
    tcase_add_test(tests, a_native_kernel_is_launched_like_any_other);
    tcase_add_test(tests, lent_memory_can_be_imported);
    return test_run_on_backend(suite);
}
