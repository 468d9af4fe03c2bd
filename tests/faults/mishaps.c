/* Single mishaps that only a backend which misbehaves on cue can bring about. */
#include "proxy/proxy.h"
#include "support/work.h"

#include <unistd.h>

/* The CPU runs all streams in one order, so only the host's wait shows that it is kept. */
START_TEST(a_failed_submit_keeps_the_order_between_streams) {
    kiln_client *reader = proxy_open(), *writer = test_stream(reader);
    kiln_buffer *x = test_words(reader, 64, 1), *copy = test_words(reader, 64, 0);
    ASSERT_OK(kiln_copy(reader, copy, 0, x, 0, 256));
    const long waits = proxy.waits;
    proxy.refuses_waits = true;
    ASSERT_OK(kiln_fill(writer, x, 0, 256, &(uint32_t){9}, 4));
    ASSERT_OK(kiln_flush(writer));
    ck_assert_int_gt(proxy.waits, waits);
    ASSERT_FAILS(kiln_sync(writer), KILN_ERROR_DRIVER, "planted");
    test_expect_words(reader, copy, 1);
    kiln_buffer_release(copy);
    kiln_buffer_release(x);
    kiln_client_release(writer);
}
END_TEST

START_TEST(a_new_client_takes_over_a_stream_but_not_its_failure) {
    proxy.minimal = _i;
    kiln_client *client = proxy_open(), *old = test_stream(client);
    const struct work work = test_work(client);
    kiln_buffer *x = test_words(client, 64, 1);
    ASSERT_OK(kiln_launch(old, work.step, test_grid(128), KILN_ARGS(x, 0)));
    ASSERT_FAILS(kiln_sync(old), KILN_ERROR_OUT_OF_BOUNDS, "kernel advance");
    kiln_client_release(old);
    kiln_client *next = test_stream(client);
    ck_assert_int_eq(proxy.streams, 2);
    ASSERT_OK(kiln_sync(next));
    ASSERT_FAILS(kiln_read(next, x, 0, &(uint32_t){0}, 4), KILN_ERROR_OUT_OF_BOUNDS, "advance");
    kiln_client_release(next);
    kiln_buffer_release(x);
    test_work_release(work);
}
END_TEST

struct strays {
    kiln_client *client;
    kiln_kernel *step;
    kiln_buffer *buffers[3];
};

/* The first launch is sent alone. The two that go astray wait for the channel, and form a batch. */
static kiln_status launch_strays(void *context) {
    const struct strays *strays = context;
    for (size_t i = 0; i < 3; i++)
        ASSERT_OK(kiln_launch(strays->client, strays->step, test_grid(i ? 128 : 64),
                              KILN_ARGS(strays->buffers[i], 0)));
    return KILN_OK;
}

START_TEST(a_fault_that_overtakes_another_does_not_hide_it) {
    static const kiln_service_type type = {"test"};
    ASSERT_OK(kiln_configure("KILN_CHANNEL", "thread"));
    kiln_client *client = proxy_open(), *other = test_stream(client);
    const struct work work = test_work(client);
    struct strays strays = {client, work.step};
    for (size_t i = 0; i < 3; i++)
        strays.buffers[i] = test_words(client, 64, 1);
    ASSERT_OK(kiln_sync(client));
    kiln_service *service = NULL;
    ASSERT_OK(kiln_service_insert(kiln_client_device(client)->id, &type, NULL, NULL, &service));
    proxy.reverses = true;
    ASSERT_OK(kiln_service_exclusive(service, launch_strays, &strays));
    ASSERT_OK(kiln_flush(client));
    test_expect_words(other, strays.buffers[0], 3);
    ASSERT_FAILS(kiln_read(other, strays.buffers[1], 0, &(uint32_t){0}, 4),
                 KILN_ERROR_OUT_OF_BOUNDS, "kernel advance");
    for (size_t i = 0; i < 3; i++)
        kiln_buffer_release(strays.buffers[i]);
    kiln_client_release(other);
    test_work_release(work);
}
END_TEST

START_TEST(a_program_that_never_waits_still_frees_what_it_released) {
    kiln_client *client = proxy_open();
    for (int round = 0; round < 4000 && (round < 20 || proxy.timers > 10); round++) {
        kiln_profile *profile = NULL;
        ASSERT_OK(kiln_profile_start(client, &profile));
        kiln_profile_release(profile);
        usleep(1000);
    }
    ck_assert_int_le(proxy.timers, 10);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("mishaps");
    TCase *tests = test_case(suite, "single");
    tcase_add_test(tests, a_failed_submit_keeps_the_order_between_streams);
    tcase_add_loop_test(tests, a_new_client_takes_over_a_stream_but_not_its_failure, 0, 2);
    tcase_add_test(tests, a_fault_that_overtakes_another_does_not_hide_it);
    tcase_add_test(tests, a_program_that_never_waits_still_frees_what_it_released);
    return test_run(suite);
}
