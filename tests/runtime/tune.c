/* Autotuning. */
#include "runtime/runtime.h"

enum { CANDIDATES = 5 };

struct progress {
    size_t calls;
    kiln_status statuses[CANDIDATES];
    uint64_t ns[CANDIDATES];
};

static void note(void *context, size_t index, kiln_status status, uint64_t ns) {
    struct progress *progress = context;
    progress->calls++;
    progress->statuses[index] = status;
    progress->ns[index] = ns;
}

START_TEST(the_quickest_that_works_runs_once_and_is_remembered) {
    kiln_buffer *whole = test_words(test_client, WORDS + 3, 0), *x = NULL;
    ASSERT_OK(kiln_buffer_view(whole, 0, WORDS * 4, &x));
    kiln_candidate candidates[CANDIDATES] = {
        {work.spin, test_grid(WORDS + 64), KILN_ARGS(x, 0)},
        {work.spin, test_grid(WORDS), KILN_ARGS(x, 2000)},
        {work.spin, test_grid(WORDS), KILN_ARGS(x, 0)},
        {work.spin, test_grid(WORDS - 1), KILN_ARGS(x, 0)},
        {NULL},
    };
    struct progress progress = {0};
    size_t winner = 0, again = 0;
    ASSERT_OK(
        kiln_tune_launch(test_client, "spin", candidates, CANDIDATES, note, &progress, &winner));
    ck_assert_uint_eq(winner, progress.ns[1] <= progress.ns[2] ? 1 : 2);
    const kiln_status expected[] = {KILN_ERROR_OUT_OF_BOUNDS, KILN_OK, KILN_OK,
                                    KILN_ERROR_INVALID_ARGUMENT, KILN_ERROR_INVALID_ARGUMENT};
    ck_assert_mem_eq(progress.statuses, expected, sizeof expected);
    test_expect_words(test_client, x, 1);

    ASSERT_OK(
        kiln_tune_launch(test_client, "spin", candidates, CANDIDATES, note, &progress, &again));
    ck_assert(again == winner && progress.calls == CANDIDATES);

    /* A winner that cannot run on today's input is tuned again. */
    candidates[winner].grid.global[0]--;
    ASSERT_OK(kiln_tune_launch(test_client, "spin", candidates, CANDIDATES, NULL, NULL, &again));
    ck_assert_uint_eq(again, 3 - winner);
    ASSERT_FAILS(kiln_tune_launch(test_client, "spin", candidates, 1, NULL, NULL, NULL),
                 KILN_ERROR_OUT_OF_BOUNDS, "all 1 candidates failed");
    test_expect_words(test_client, x, 3);
    ck_assert_uint_eq(test_word(test_client, whole, WORDS), 0);
    kiln_buffer_release(x);
    kiln_buffer_release(whole);
}
END_TEST

void add_tune_tests(TCase *tests) {
    tcase_add_test(tests, the_quickest_that_works_runs_once_and_is_remembered);
}
