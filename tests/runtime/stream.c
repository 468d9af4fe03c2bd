/* Streams, events, late failures and profiling. */
#include "runtime/runtime.h"

#include <semaphore.h>

#define HAS_FAILED(call) ASSERT_FAILS(call, KILN_ERROR_OUT_OF_BOUNDS, "kernel advance")

static kiln_event *record(kiln_client *client) {
    kiln_event *event = NULL;
    ASSERT_OK(kiln_event_record(client, &event));
    return event;
}

static void spin(kiln_client *client, kiln_buffer *x) {
    ASSERT_OK(kiln_launch(client, work.spin, test_grid(WORDS), KILN_ARGS(x, SPIN_ROUNDS)));
}

START_TEST(streams_are_ordered_by_the_buffers_that_they_share) {
    enum { STREAMS = 70 }; /* more than there are classes of streams */
    kiln_client *streams[STREAMS];
    kiln_buffer *x = test_words(test_client, WORDS, 0), *sum = test_words(test_client, WORDS, 0);
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = test_stream(test_client);
    uint32_t model_x = 1, model_sum = 0;
    spin(streams[0], x);
    for (uint32_t i = 0; i < 3 * STREAMS; i++) {
        ASSERT_OK(kiln_launch(streams[i * 13 % STREAMS], work.mix, test_grid(WORDS),
                              KILN_ARGS(sum, x, i)));
        ASSERT_OK(
            kiln_launch(streams[i * 29 % STREAMS], work.step, test_grid(WORDS), KILN_ARGS(x, i)));
        model_sum += test_step(model_x, i);
        model_x = test_step(model_x, i);
    }
    for (size_t i = 0; i < STREAMS; i++)
        kiln_client_release(streams[i]);
    test_expect_words(test_client, sum, model_sum);
    kiln_buffer_release(x);
    kiln_buffer_release(sum);
    ASSERT_OK(kiln_sync(test_client));
    ASSERT_OK(kiln_memory_cleanup(test_client));
}
END_TEST

START_TEST(a_failure_follows_its_data_until_it_is_cleared) {
    kiln_client *first = test_stream(test_client), *second = test_stream(test_client);
    kiln_client *third = test_stream(test_client), *bystander = test_stream(test_client);
    kiln_buffer *x = test_words(first, WORDS, 1), *y = test_words(second, WORDS, 0),
                *good = test_words(first, WORDS, 8);
    kiln_buffer *far = test_words(other_device(), WORDS, 0);
    kiln_event *before = record(first);
    launch_past_end(first, x);
    kiln_event *after = record(first);
    ASSERT_OK(kiln_copy(second, y, 0, x, 0, WORDS * 4));
    uint32_t word = 0;
    HAS_FAILED(kiln_read(third, y, 0, &word, sizeof word));
    ck_assert_uint_eq(word, 4);
    HAS_FAILED(kiln_sync(second));
    HAS_FAILED(kiln_sync(first));
    HAS_FAILED(kiln_sync(first));
    HAS_FAILED(kiln_event_wait(after, KILN_FOREVER));
    ASSERT_OK(kiln_event_wait(before, KILN_FOREVER));
    test_expect_words(bystander, good, 8);
    ASSERT_OK(kiln_client_wait_event(bystander, after));
    HAS_FAILED(kiln_sync(bystander));
    HAS_FAILED(kiln_copy(other_device(), far, 0, x, 0, 4));
    HAS_FAILED(kiln_sync(other_device()));
    kiln_clear_error(other_device());

    kiln_clear_error(first);
    test_expect_words(first, x, 4);
    HAS_FAILED(kiln_sync(second));
    launch_past_end(first, x);
    HAS_FAILED(kiln_sync(first));
    kiln_event_release(before);
    kiln_event_release(after);
    kiln_client *streams[] = {first, second, third, bystander};
    for (size_t i = 0; i < 4; i++)
        kiln_client_release(streams[i]);

    /* New clients take over those streams with no failure, but what the old ones wrote stays bad.
     */
    for (size_t i = 0; i < 4; i++) {
        streams[i] = test_stream(test_client);
        ASSERT_OK(kiln_sync(streams[i]));
        test_expect_words(streams[i], good, 8);
        HAS_FAILED(kiln_read(streams[i], x, 0, &word, sizeof word));
    }
    for (size_t i = 0; i < 4; i++)
        kiln_client_release(streams[i]);
    kiln_buffer *buffers[] = {x, y, good, far};
    for (size_t i = 0; i < 4; i++)
        kiln_buffer_release(buffers[i]);
}
END_TEST

/* The loop's index says which device's client makes the copy. */
START_TEST(a_failure_follows_its_data_to_another_device) {
    kiln_client *near = test_stream(test_client), *far = test_stream(other_device());
    kiln_client *reader = test_stream(far);
    kiln_buffer *x = test_words(near, WORDS, 1), *copy = test_words(far, WORDS, 0);
    launch_past_end(near, x);
    HAS_FAILED(kiln_copy(_i ? near : far, copy, 0, x, 0, WORDS * 4));
    HAS_FAILED(kiln_read(reader, copy, 0, &(uint32_t){0}, 4));
    kiln_buffer_release(x);
    kiln_buffer_release(copy);
    kiln_client_release(near);
    kiln_client_release(far);
    kiln_client_release(reader);
}
END_TEST

struct completion {
    sem_t called;
    kiln_status statuses[2];
    size_t count;
};

static void complete(void *context, kiln_status status) {
    struct completion *completion = context;
    completion->statuses[completion->count++] = status;
    sem_post(&completion->called);
}

START_TEST(callbacks_run_in_order_and_on_failure_with_no_further_call) {
    static struct completion completion;
    sem_init(&completion.called, 0, 0);
    kiln_buffer *x = test_words(test_client, WORDS, 0);
    for (int i = 0; i < 2; i++) {
        if (i == 0)
            spin(test_client, x);
        else
            launch_past_end(test_client, x);
        kiln_event *event = record(test_client);
        ASSERT_OK(kiln_event_on_complete(event, complete, &completion));
        kiln_event_release(event);
    }
    kiln_buffer_release(x);
    sem_wait(&completion.called);
    sem_wait(&completion.called);
    ck_assert_int_eq(completion.statuses[0], KILN_OK);
    ck_assert_int_eq(completion.statuses[1], KILN_ERROR_OUT_OF_BOUNDS);
}
END_TEST

static void hold_up(void *context, kiln_status status) {
    (void)status;
    sem_wait(context);
}

START_TEST(a_callback_gets_a_failure_that_was_cleared_before_its_turn) {
    static struct completion completion;
    static sem_t cleared;
    sem_init(&completion.called, 0, 0);
    sem_init(&cleared, 0, 0);
    kiln_buffer *x = test_words(test_client, WORDS, 0);
    launch_past_end(test_client, x);
    kiln_event *event = record(test_client);
    ASSERT_OK(kiln_event_on_complete(event, hold_up, &cleared));
    ASSERT_OK(kiln_event_on_complete(event, complete, &completion));
    kiln_clear_error(test_client);
    sem_post(&cleared);
    sem_wait(&completion.called);
    ck_assert_int_eq(completion.statuses[0], KILN_ERROR_OUT_OF_BOUNDS);
    kiln_event_release(event);
    kiln_buffer_release(x);
}
END_TEST

START_TEST(a_fault_among_independent_launches_fails_from_there_on) {
    enum { COUNT = 40 }; /* more than a stream has fault records */
    kiln_buffer *buffers[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        buffers[i] = test_words(test_client, WORDS, 0);
    for (size_t stray = 5; stray < COUNT; stray += 15) {
        kiln_event *events[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            ASSERT_OK(kiln_launch(test_client, work.step, test_grid(i < stray ? WORDS : WORDS + 64),
                                  KILN_ARGS(buffers[i], 1)));
            events[i] = record(test_client);
        }
        for (size_t i = COUNT; i--;) {
            ck_assert_int_eq(kiln_event_wait(events[i], KILN_FOREVER),
                             i < stray ? KILN_OK : KILN_ERROR_OUT_OF_BOUNDS);
            kiln_event_release(events[i]);
        }
        kiln_clear_error(test_client);
    }
    for (size_t i = 0; i < COUNT; i++)
        kiln_buffer_release(buffers[i]);
}
END_TEST

START_TEST(an_event_times_out_and_then_ends) {
    kiln_client *other = test_stream(test_client);
    kiln_buffer *x = test_words(test_client, WORDS, 0);
    kiln_event *event = NULL;
    uint32_t spins = 0;
    kiln_status status = KILN_OK;
    for (; status == KILN_OK && spins < 1000; spins++) { /* until the device falls behind */
        kiln_event_release(event);
        spin(test_client, x);
        event = record(test_client);
        status = kiln_event_wait(event, 1);
    }
    ck_assert_int_eq(status, KILN_ERROR_TIMEOUT);
    ASSERT_OK(kiln_client_wait_event(other, event));
    ASSERT_OK(kiln_sync(other));
    bool done = false;
    ASSERT_OK(kiln_event_poll(event, &done));
    ck_assert(done);
    test_expect_words(other, x, spins);
    kiln_event_release(event);
    kiln_buffer_release(x);
    kiln_client_release(other);
}
END_TEST

START_TEST(profiles_nest) {
    kiln_buffer *x = test_words(test_client, WORDS, 0);
    kiln_profile *outer = NULL, *inner = NULL, *abandoned = NULL;
    ASSERT_OK(kiln_profile_start(test_client, &outer));
    spin(test_client, x);
    ASSERT_OK(kiln_profile_start(test_client, &inner));
    ASSERT_OK(kiln_profile_start(test_client, &abandoned));
    kiln_profile_release(abandoned);
    spin(test_client, x);
    ASSERT_OK(kiln_profile_end(inner));
    ASSERT_FAILS(kiln_profile_end(inner), KILN_ERROR_INVALID_ARGUMENT, "already ended");
    spin(test_client, x);
    uint64_t outer_ns = 0, inner_ns = 0;
    ASSERT_OK(kiln_profile_elapsed(outer, &outer_ns));
    ASSERT_OK(kiln_profile_elapsed(inner, &inner_ns));
    ck_assert_uint_gt(inner_ns, SPIN_ROUNDS); /* six dependent operations take over a nanosecond */
    ck_assert_uint_gt(outer_ns, inner_ns);
    kiln_profile_release(outer);
    kiln_profile_release(inner);
    kiln_buffer_release(x);
}
END_TEST

void add_stream_tests(TCase *tests) {
    tcase_add_test(tests, streams_are_ordered_by_the_buffers_that_they_share);
    tcase_add_test(tests, a_failure_follows_its_data_until_it_is_cleared);
    tcase_add_loop_test(tests, a_failure_follows_its_data_to_another_device, 0, 2);
    tcase_add_test(tests, callbacks_run_in_order_and_on_failure_with_no_further_call);
    tcase_add_test(tests, a_callback_gets_a_failure_that_was_cleared_before_its_turn);
    tcase_add_test(tests, a_fault_among_independent_launches_fails_from_there_on);
    tcase_add_test(tests, an_event_times_out_and_then_ends);
    tcase_add_test(tests, profiles_nest);
}
