/* Handles that move between threads, and long chains of work. */
#include "runtime/runtime.h"

#include <stdatomic.h>

static void take_a_turn(size_t index, void *context) {
    static int turn;
    kiln_buffer **x = context;
    if (turn == 0) {
        *x = test_words(test_client, WORDS, 2);
    } else if (turn == 1) {
        ASSERT_OK(kiln_launch(test_client, work.step, test_grid(WORDS), KILN_ARGS(*x, index + 1)));
    } else {
        test_expect_words(test_client, *x, 7);
        kiln_buffer_release(*x);
    }
    turn++;
}

START_TEST(each_step_may_be_on_a_new_thread) {
    kiln_buffer *x = NULL;
    kiln_buffer_release(test_words(test_client, WORDS, 0));
    for (int turn = 0; turn < 3; turn++)
        test_threads(1, take_a_turn, &x);
}
END_TEST

static void launch_many(size_t index, void *context) {
    kiln_client *stream = test_stream(context);
    uint32_t model = (uint32_t)index;
    kiln_buffer *x = test_words(stream, 64, model);
    for (uint32_t i = 0; i < 2000; i++) {
        const uint32_t k = i * 8 + (uint32_t)index;
        ASSERT_OK(kiln_launch(stream, work.step, test_grid(64), KILN_ARGS(x, k)));
        model = test_step(model, k);
    }
    test_expect_words(stream, x, model);
    kiln_buffer_release(x);
    kiln_client_release(stream);
}

START_TEST(eight_threads_share_one_kernel) { test_threads(8, launch_many, test_client); }
END_TEST

/* Launches that the host can prove race with those that it cannot, in the kernel's memory of both.
 */
static void launch_within_or_past(size_t index, void *context) {
    kiln_client *stream = test_stream(context);
    const bool strays = index % 2;
    kiln_buffer *whole = test_words(stream, WORDS, 0), *x = NULL;
    ASSERT_OK(kiln_buffer_view(whole, 0, (WORDS - strays) * sizeof(uint32_t), &x));
    for (int round = 0; round < 300; round++) {
        ASSERT_OK(kiln_launch(stream, work.step, test_grid(WORDS), KILN_ARGS(x, 1)));
        if (strays) {
            ASSERT_FAILS(kiln_sync(stream), KILN_ERROR_OUT_OF_BOUNDS, "x[255]");
            kiln_clear_error(stream);
        }
    }
    if ((test_word(stream, whole, WORDS - 1) == 0) != strays)
        ck_abort_msg("the last word of thread %zu is wrong", index);
    kiln_buffer_release(x);
    kiln_buffer_release(whole);
    kiln_client_release(stream);
}

START_TEST(one_threads_proof_does_not_serve_another) {
    test_threads(4, launch_within_or_past, test_client);
}
END_TEST

static void replay_or_churn(size_t index, void *context) {
    atomic_bool *replayed = context;
    if (index == 1) {
        for (size_t round = 0; !*replayed; round++) {
            kiln_buffer_release(test_words(test_client, 1 + round * 7919 % 100000, 1));
            ASSERT_OK(kiln_memory_cleanup(test_client));
            ASSERT_OK(kiln_sync(test_client));
        }
        return;
    }
    kiln_graph *graph = NULL;
    kiln_buffer *x = test_words(test_client, WORDS, 0);
    ASSERT_OK(kiln_graph_create(test_client, &graph));
    ASSERT_OK(kiln_graph_add_launch(graph, work.step, test_grid(WORDS), KILN_ARGS(x, 1)));
    ASSERT_OK(kiln_graph_add_launch(graph, work.step, test_grid(WORDS), KILN_ARGS(x, 2)));
    uint32_t model = 0;
    for (int round = 1; round <= 200; round++) {
        ASSERT_OK(kiln_graph_run(graph));
        model = test_step(test_step(model, 1), 2);
        if (round % 10 == 0)
            test_expect_words(test_client, x, model);
    }
    kiln_graph_release(graph);
    kiln_buffer_release(x);
    *replayed = true;
}

START_TEST(one_thread_replays_while_another_allocates_and_cleans_up) {
    atomic_bool replayed = false;
    test_threads(2, replay_or_churn, &replayed);
}
END_TEST

/* The loop's index says whether to sync after each call. */
START_TEST(a_long_dependent_chain_needs_one_sync) {
    kiln_buffer *x = test_words(test_client, WORDS, 1), *y = test_words(test_client, WORDS, 2);
    uint32_t model_x = 1, model_y = 2;
    for (uint32_t i = 0; i < 1000; i++) {
        ASSERT_OK(kiln_launch(test_client, work.mix, test_grid(WORDS), KILN_ARGS(x, y, i)));
        model_x += test_step(model_y, i);
        if (i % 7 == 0)
            ASSERT_OK(kiln_copy(test_client, y, 0, x, 0, WORDS * 4));
        else if (i % 11 == 0)
            ASSERT_OK(kiln_fill(test_client, y, 0, WORDS * 4, &i, sizeof i));
        model_y = i % 7 == 0 ? model_x : i % 11 == 0 ? i : model_y;
        if (_i)
            ASSERT_OK(kiln_sync(test_client));
    }
    test_expect_words(test_client, x, model_x);
    kiln_buffer_release(x);
    kiln_buffer_release(y);
}
END_TEST

void add_thread_tests(TCase *tests) {
    tcase_add_test(tests, each_step_may_be_on_a_new_thread);
    tcase_add_test(tests, eight_threads_share_one_kernel);
    tcase_add_test(tests, one_threads_proof_does_not_serve_another);
    tcase_add_test(tests, one_thread_replays_while_another_allocates_and_cleans_up);
    tcase_add_loop_test(tests, a_long_dependent_chain_needs_one_sync, 0, 2);
}
