/* Arguments and grids. */
#include "runtime/runtime.h"

#define REFUSED(call, text) ASSERT_FAILS(call, KILN_ERROR_INVALID_ARGUMENT, text)

START_TEST(bad_input_is_refused_and_the_client_works_afterwards) {
    kiln_client *client = test_client;
    kiln_buffer *x = test_words(client, WORDS, 1), *odd = NULL,
                *foreign = test_words(other_device(), WORDS, 1);
    ASSERT_OK(kiln_buffer_view(x, 2, 64, &odd));
    const kiln_grid grid = test_grid(WORDS);
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(x)), "takes 2 arguments, but got 1");
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(1, 1)),
            "takes a buffer, but got an integer");
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(x, 1.0f)),
            "(uint k): it takes an integer, but got a float");
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(x, -1)), "cannot hold -1");
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(x, 1L << 32)), "cannot hold 4294967296");
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(x, kiln_value("ab", 2))), "has 4 bytes");
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(odd, 1)), "aligned to 4 bytes");
    REFUSED(kiln_launch(client, work.step, grid, KILN_ARGS(foreign, 1)), "belongs to proxy:1");
    REFUSED(kiln_launch(other_device(), work.step, grid, KILN_ARGS(foreign, 1)),
            "was compiled for");
    REFUSED(kiln_launch(client, work.step, kiln_grid1(100, 64), KILN_ARGS(x, 1)),
            "next multiple is 128");
    REFUSED(kiln_launch(client, work.step, kiln_grid1(1 << 20, 1 << 20), KILN_ARGS(x, 1)),
            "too large");
    REFUSED(kiln_launch(client, work.step, kiln_grid1(UINT64_MAX, 0), KILN_ARGS(x, 1)), "too many");
    REFUSED(kiln_launch(client, work.step, kiln_grid3(1L << 40, 1L << 40, 1L << 40, 1, 1, 1),
                        KILN_ARGS(x, 1)),
            "too large");
    REFUSED(kiln_launch(client, work.step, (kiln_grid){0}, KILN_ARGS(x, 1)), "0 dimensions");
    REFUSED(kiln_launch(client, NULL, grid, KILN_ARGS(x, 1)), "kernel is NULL");
    REFUSED(kiln_launch(NULL, work.step, grid, KILN_ARGS(x, 1)), "client is NULL");
    REFUSED(kiln_launch(client, work.step, grid, NULL, 2), "args is NULL");
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    REFUSED(kiln_program_create(client, NULL, NULL, &program), "source is NULL");
    ASSERT_FAILS(kiln_program_create(client, "kernel void f() { g; }", NULL, &program),
                 KILN_ERROR_COMPILE, ":1:19");
    ASSERT_OK(kiln_program_create(client, "kernel void f() {}", NULL, &program));
    REFUSED(kiln_program_kernel(program, "g", &kernel), "it has f");
    kiln_program_release(program);

    ASSERT_OK(kiln_launch(client, work.step, test_grid(0), KILN_ARGS(x, 9)));
    ASSERT_OK(kiln_launch(client, work.step, grid, KILN_ARGS(x, 2)));
    test_expect_words(client, x, 5);
    kiln_buffer_release(x);
    kiln_buffer_release(odd);
    kiln_buffer_release(foreign);
}
END_TEST

START_TEST(values_arrive_as_their_parameters_types) {
    kiln_kernel *kernel = test_kernel(
        test_client,
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
        "typedef struct { char a; long b; } pair;\n"
        "kernel void take(global long *out, char c, ushort u, long l, float f, half h, int2 v, "
        "pair p,\n"
        "                 local int *shared, global int *none) {\n"
        "    shared[0] = 7;\n"
        "    out[0] = c; out[1] = u; out[2] = l; out[3] = f * 4; out[4] = (float)h * 1024;\n"
        "    out[5] = v.x - v.y; out[6] = p.a + p.b; out[7] = shared[0] + (none == 0);\n"
        "}",
        "take");
    const int32_t vector[] = {10, 3};
    const struct {
        char a;
        int64_t b;
    } pair = {-2, 1L << 40};
    kiln_buffer *out = test_words(test_client, 16, 0), *none = NULL;
#define TAKE(c, f)                                                                                 \
    kiln_launch(test_client, kernel, kiln_grid1(1, 0),                                             \
                KILN_ARGS(out, c, 65535, INT64_MIN, f, -1.0009, kiln_value(vector, sizeof vector), \
                          kiln_value(&pair, sizeof pair), kiln_local(4), none))
    REFUSED(TAKE(-129, 1), "cannot hold -129");
    REFUSED(TAKE(128, 1), "cannot hold 128");
    REFUSED(TAKE(0, 16777217), "cannot hold 16777217 exactly");
    ASSERT_OK(TAKE(-128, 2.25));
    int64_t got[8];
    ASSERT_OK(kiln_read(test_client, out, 0, got, sizeof got));
    const int64_t expected[] = {-128, 65535, INT64_MIN, 9, -1025, 7, (1L << 40) - 2, 8};
    ck_assert_mem_eq(got, expected, sizeof got);
    kiln_buffer_release(out);
    kiln_kernel_release(kernel);
}
END_TEST

/* More groups than one launch can have. The proxy backend has a limit of 1,000. */
enum { TALL = TEST_SANITIZED ? 2500 : 70000 };

static const char census_source[] = "#define AT(d) (get_global_id(d) - get_global_offset(d))\n"
                                    "kernel void census(global uint *seen) {\n"
                                    "    seen[(AT(2) * get_global_size(1) + AT(1)) * "
                                    "get_global_size(0) + AT(0)] += 1 + get_global_offset(0);\n"
                                    "}\n"
                                    "kernel void groups(global uint *seen) {\n"
                                    "    const size_t group = (get_group_id(2) * get_num_groups(1) "
                                    "+ get_group_id(1)) * get_num_groups(0) + get_group_id(0);\n"
                                    "    seen[group * get_local_size(0) + get_local_id(0)] += 1;\n"
                                    "}\n";

START_TEST(exactly_the_grid_runs) {
    const struct {
        const char *kernel;
        kiln_grid grid;
        uint32_t offset;
    } cases[] = {
        {"census", kiln_grid1(1001, 0)},
        {"census", kiln_grid3(37, 11, 3, 0, 0, 0), 5},
        {"groups", kiln_grid1(3 * 331, 0)},
        {"groups", kiln_grid3(2, TALL, 1, 2, 1, 1)},
        {"groups", kiln_grid3(2, 1, TALL, 2, 1, 1)},
    };
    kiln_kernel *kernel = NULL;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (i == 0 || strcmp(cases[i].kernel, cases[i - 1].kernel) != 0) {
            kiln_kernel_release(kernel);
            kernel = test_kernel(test_client, census_source, cases[i].kernel);
        }
        const uint64_t *size = cases[i].grid.global;
        kiln_buffer *seen = test_words(test_client, size[0] * size[1] * size[2], 0);
        const kiln_launch_options options = {
            .global_offset = {cases[i].offset, cases[i].offset * 2}};
        ASSERT_OK(kiln_launch_with(test_client, kernel, cases[i].grid, KILN_ARGS(seen), &options));
        test_expect_words(test_client, seen, 1 + cases[i].offset);
        kiln_buffer_release(seen);
    }
    kiln_kernel_release(kernel);
}
END_TEST

START_TEST(group_counts_come_from_a_buffer) {
    kiln_buffer *counts = test_words(test_client, 64, 0), *x = test_words(test_client, WORDS, 0);
    const kiln_launch_options options = {.indirect = counts, .indirect_offset = 8};
    ASSERT_OK(kiln_launch_with(test_client, work.step, test_grid(0), KILN_ARGS(x, 5), &options));
    test_expect_words(test_client, x, 0);
    ASSERT_OK(kiln_launch(test_client, work.step, test_grid(64), KILN_ARGS(counts, 3)));
    ASSERT_OK(kiln_launch_with(test_client, work.step, test_grid(0), KILN_ARGS(x, 5), &options));
    ck_assert_uint_eq(test_word(test_client, x, 3 * 64 - 1), 5);
    ck_assert_uint_eq(test_word(test_client, x, 3 * 64), 0);
    REFUSED(kiln_launch_with(test_client, work.step, kiln_grid1(0, 0), KILN_ARGS(x, 5), &options),
            "needs a local size");
    const kiln_launch_options outside = {.indirect = counts, .indirect_offset = 248};
    REFUSED(kiln_launch_with(test_client, work.step, test_grid(0), KILN_ARGS(x, 5), &outside),
            "outside a buffer");

    /* Counts past the device's limit are split or refused, never cut short. */
    kiln_kernel *census = test_kernel(test_client, census_source, "census");
    kiln_buffer *seen = test_words(test_client, TALL, 0);
    ASSERT_OK(kiln_write(test_client, counts, 8, (const uint32_t[]){1, TALL, 1}, 12));
    ASSERT_OK(
        kiln_launch_with(test_client, census, kiln_grid2(0, 0, 1, 1), KILN_ARGS(seen), &options));
    if (kiln_sync(test_client) == KILN_OK)
        test_expect_words(test_client, seen, 1);
    else
        ASSERT_FAILS(kiln_sync(test_client), KILN_ERROR_UNSUPPORTED,
                     "an indirect launch asked for more");
    kiln_kernel_release(census);
    kiln_buffer_release(seen);
    kiln_buffer_release(counts);
    kiln_buffer_release(x);
}
END_TEST

START_TEST(groups_shrink_for_a_kernel_that_needs_many_registers) {
    kiln_client *client = other_device();
    kiln_kernel *kernel = test_kernel(
        client, "kernel void hungry(global uint *x) { x[get_global_id(0)] += 1; }", "hungry");
    kiln_buffer *x = test_words(client, WORDS, 0);
    ASSERT_OK(kiln_launch(client, kernel, kiln_grid1(WORDS, 0), KILN_ARGS(x)));
    REFUSED(kiln_launch(client, kernel, kiln_grid1(WORDS, 128), KILN_ARGS(x)),
            "64 work-items (for the registers");
    test_expect_words(client, x, 1);
    kiln_buffer_release(x);
    kiln_kernel_release(kernel);
}
END_TEST

void add_launch_tests(TCase *tests) {
    tcase_add_test(tests, bad_input_is_refused_and_the_client_works_afterwards);
    tcase_add_test(tests, values_arrive_as_their_parameters_types);
    tcase_add_test(tests, exactly_the_grid_runs);
    tcase_add_test(tests, group_counts_come_from_a_buffer);
    tcase_add_test(tests, groups_shrink_for_a_kernel_that_needs_many_registers);
}
