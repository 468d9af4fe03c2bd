/* Working sets that are larger than the budget. */
#include "memory/memory.h"

static void make_buffers(kiln_buffer **buffers, uint32_t count, size_t bytes) {
    for (uint32_t i = 0; i < count; i++)
        buffers[i] = test_words(test_client, bytes / 4, i);
}

static void release_buffers(kiln_buffer **buffers, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        kiln_buffer_release(buffers[i]);
}

START_TEST(a_working_set_past_the_budget_is_updated_on_two_streams) {
    static const struct {
        size_t budget, bytes;
        uint32_t count;
    } cases[] = {{64 * MIB, 12 * MIB, 16}, {4 * MIB, 3 * MIB / 4, 54 /* ten times the budget */}};
    const size_t scale = TEST_SANITIZED ? 4 : 1, bytes = cases[_i].bytes / scale,
                 budget = cases[_i].budget / scale;
    const uint32_t count = cases[_i].count;
    ASSERT_OK(kiln_memory_set_budget(test_client, budget));
    kiln_client *streams[] = {test_client, test_stream(test_client)};
    kiln_buffer *b[54];
    make_buffers(b, count, bytes);
    for (uint32_t pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < count; i++) {
            step_all(streams[(i + pass) % 2], b[i], pass);
            ck_assert_uint_le(test_stats(test_client).bytes_reserved, budget);
        }
    }
    ASSERT_FAILS(kiln_launch(test_client, work.six, test_grid(64),
                             KILN_ARGS(b[0], b[1], b[2], b[3], b[4], b[5])),
                 KILN_ERROR_OUT_OF_MEMORY, "needed at once");
    for (uint32_t i = 0; i < count; i++)
        test_expect_words(test_client, b[i], test_step(test_step(i, 0), 1));
    release_buffers(b, count);
    kiln_client_release(streams[1]);
}
END_TEST

START_TEST(the_least_recently_used_goes_and_pinned_ones_stay) {
    ASSERT_OK(kiln_memory_set_budget(test_client, 6 * MIB));
    kiln_buffer *b[4], *more = NULL;
    make_buffers(b, 3, 2 * MIB);
    ASSERT_OK(kiln_buffer_pin(b[0]));
    step_all(test_client, b[1], 0);
    b[3] = test_words(test_client, MIB / 2, 3);
    ck_assert(kiln_buffer_is_resident(b[0]) && kiln_buffer_is_resident(b[1]) &&
              !kiln_buffer_is_resident(b[2]));
    ck_assert_uint_eq(test_stats(test_client).bytes_evicted, 2 * MIB);
    ASSERT_FAILS(kiln_buffer_empty(test_client, 5 * MIB, &more), KILN_ERROR_OUT_OF_MEMORY,
                 "2097152 pinned");
    ASSERT_FAILS(kiln_memory_set_budget(test_client, MIB), KILN_ERROR_OUT_OF_MEMORY, "pinned");
    ASSERT_OK(kiln_buffer_prefetch(b[2]));
    ck_assert(kiln_buffer_is_resident(b[2]) && kiln_buffer_is_resident(b[0]));
    ASSERT_OK(kiln_buffer_unpin(b[0]));
    ASSERT_FAILS(kiln_buffer_unpin(b[0]), KILN_ERROR_INVALID_ARGUMENT, "not pinned");
    ASSERT_OK(kiln_buffer_empty(test_client, 5 * MIB, &more));
    test_expect_words(test_client, b[2], 2);
    ASSERT_OK(kiln_buffer_pin(b[1])); /* released while pinned */
    release_buffers(b, 4);
    kiln_buffer_release(more);
}
END_TEST

START_TEST(a_loop_over_slightly_too_much_moves_little_and_clean_data_only_once) {
    enum { COUNT = 11, PASSES = 10 };
    const size_t bytes = 2 * MIB;
    ASSERT_OK(kiln_memory_set_budget(test_client, (COUNT - 1) * bytes));
    kiln_buffer *b[COUNT];
    const kiln_memory_stats before = test_stats(test_client);
    make_buffers(b, COUNT, bytes);
    for (uint32_t i = 0; i < 3 * COUNT * PASSES; i++)
        ck_assert_uint_eq(test_word(test_client, b[i % COUNT], 7), i % COUNT);
    const kiln_memory_stats after = test_stats(test_client);
    ck_assert_uint_le(after.bytes_moved_in - before.bytes_moved_in, 3 * PASSES * 2 * bytes);
    ck_assert_uint_le(after.bytes_moved_out - before.bytes_moved_out, COUNT * bytes);
    release_buffers(b, COUNT);
}
END_TEST

START_TEST(a_launch_that_just_fits_runs_however_its_buffers_lie) {
    const size_t bytes = 700 << 10;
    kiln_buffer *b[30];
    make_buffers(b, 30, bytes);
    ASSERT_OK(kiln_memory_set_budget(test_client, 6 * bytes));
    for (uint32_t i = 0; i < 5; i++) {
        ASSERT_OK(
            kiln_launch(test_client, work.six, test_grid(bytes / 4),
                        KILN_ARGS(b[i], b[i + 5], b[i + 10], b[i + 15], b[i + 20], b[29 - i])));
        test_expect_words(test_client, b[i], 4 * i + 79);
    }
    ASSERT_OK(kiln_memory_set_budget(test_client, bytes));
    ASSERT_OK(kiln_copy(test_client, b[0], 0, b[9], 0, bytes));
    test_expect_words(test_client, b[0], 9);
    release_buffers(b, 30);
}
END_TEST

void add_eviction_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_working_set_past_the_budget_is_updated_on_two_streams, 0, 2);
    tcase_add_test(tests, the_least_recently_used_goes_and_pinned_ones_stay);
    tcase_add_test(tests, a_loop_over_slightly_too_much_moves_little_and_clean_data_only_once);
    tcase_add_test(tests, a_launch_that_just_fits_runs_however_its_buffers_lie);
}
