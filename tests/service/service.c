/* Services, on each of the three channels: the loop's index says which. */
#include "proxy/proxy.h"
#include "support/work.h"

#include <pthread.h>
#include <unistd.h>

static const kiln_device_id devices[] = {{"proxy", 0}, {"proxy", 1}};
static atomic_int inits;
static int counts[2];

static kiln_status init_counter(kiln_device_id device, void **out_state,
                                const void **out_utilities) {
    inits++;
    *out_state = &counts[device.index];
    *out_utilities = "utilities";
    return KILN_OK;
}
static const kiln_service_type counter = {"counter", init_counter};

static kiln_status add_one(void *state, void *context) {
    ++*(int *)state;
    return context ? KILN_ERROR_IO : KILN_OK;
}

enum { CHANNEL_DIRECT = 1, CHANNEL_MUTEX, CHANNEL_THREAD };

static void use_channel(int channel) {
    static const char *const names[] = {"", "Direct", " mutex ", "THREAD"};
    ASSERT_OK(kiln_configure("KILN_CHANNEL", names[channel]));
    ASSERT_OK(kiln_backend_register(proxy_entry));
}

static kiln_service *open_service(size_t device, const kiln_service_type *type) {
    kiln_service *service = NULL;
    ASSERT_OK(kiln_service_open(devices[device], type, &service));
    return service;
}

START_TEST(tasks_run_in_order_and_failures_leave_the_service_usable) {
    use_channel(_i);
    ASSERT_FAILS(kiln_configure("KILN_CHANNEL", "pipe"), KILN_ERROR_INVALID_ARGUMENT,
                 "direct, mutex, thread");
    kiln_service *service = open_service(1, &counter), *second = NULL;
    ck_assert(open_service(1, &counter) == service && inits == 1);
    ck_assert_uint_eq(kiln_service_device_id(service).index, 1);
    ck_assert_str_eq(kiln_service_utilities(service), "utilities");
    ck_assert(kiln_service_is_blocking(service) == (_i != CHANNEL_THREAD));
    ASSERT_FAILS(kiln_service_insert(devices[1], &counter, NULL, NULL, &second),
                 KILN_ERROR_ALREADY_EXISTS, "counter");
    ASSERT_OK(kiln_service_insert(devices[0], &counter, &counts[0], NULL, &second));
    for (int i = 0; i < 5000; i++)
        ASSERT_OK(kiln_service_submit(service, add_one, i == 17 ? service : NULL));
    ASSERT_FAILS(kiln_service_submit_blocking(service, add_one, service), KILN_ERROR_IO, "counter");
    ck_assert_int_eq(counts[1], 5001);
    ASSERT_FAILS(kiln_service_flush(service), KILN_ERROR_IO, "counter");
    ASSERT_OK(kiln_service_flush(service));
    ASSERT_OK(kiln_service_submit_blocking(second, add_one, NULL));
    ck_assert(counts[0] == 1 && inits == 1);
}
END_TEST

static kiln_status queue_more_and_fail(void *state, void *service) {
    (void)state;
    ASSERT_OK(kiln_service_submit(service, add_one, NULL));
    return kiln_fail(KILN_ERROR_IO, "its own words");
}

START_TEST(a_failed_task_keeps_its_message_past_those_that_it_queued) {
    use_channel(_i);
    kiln_service *service = open_service(0, &counter);
    ASSERT_FAILS(kiln_service_submit_blocking(service, queue_more_and_fail, service), KILN_ERROR_IO,
                 "its own words");
    ASSERT_OK(kiln_service_flush(service));
    ck_assert_int_eq(counts[0], 1);
}
END_TEST

static const kiln_service_type fussy;
static kiln_status init_fussy(kiln_device_id device, void **out_state, const void **out_utilities) {
    kiln_service *itself = NULL;
    return inits++ ? init_counter(device, out_state, out_utilities)
                   : kiln_service_open(device, &fussy, &itself);
}
static const kiln_service_type fussy = {"fussy", init_fussy};

START_TEST(a_failed_init_is_tried_again) {
    use_channel(_i);
    kiln_service *service = NULL;
    ASSERT_FAILS(kiln_service_open(devices[0], &fussy, &service), KILN_ERROR_BUSY, "fussy");
    ck_assert_ptr_null(service);
    ASSERT_OK(kiln_service_submit_blocking(open_service(0, &fussy), add_one, NULL));
    ck_assert_int_eq(counts[0], 1);
}
END_TEST

enum { MAX_NESTED = 1000 };
static kiln_service_type nested[MAX_NESTED];

static kiln_status descend(void *state, void *context) {
    const int depth = ++*(int *)state;
    if (depth < *(const int *)context)
        return kiln_service_submit_blocking(open_service(0, &nested[depth]), descend, context);
    ASSERT_FAILS(kiln_service_submit_blocking(open_service(0, &nested[3]), add_one, NULL),
                 KILN_ERROR_BUSY, "\"level\"");
    return KILN_OK;
}

START_TEST(services_nest_while_their_table_grows_but_none_is_entered_twice) {
    use_channel(_i);
    for (int i = 0; i < MAX_NESTED; i++)
        nested[i] = (kiln_service_type){"level", init_counter};
    for (int depth = 8; depth <= MAX_NESTED; depth += MAX_NESTED - 8) {
        counts[0] = 0;
        ASSERT_OK(kiln_service_submit_blocking(open_service(0, &nested[0]), descend, &depth));
        ck_assert(counts[0] == depth && inits == depth);
    }
}
END_TEST

static kiln_status flood(void *state, void *context) {
    int *accepted = context;
    while (kiln_service_submit(open_service(0, &counter), add_one, NULL) == KILN_OK)
        ++*accepted;
    ASSERT_FAILS(kiln_service_submit(open_service(0, &counter), add_one, NULL), KILN_ERROR_BUSY,
                 "is full");
    ck_assert_int_eq(*(int *)state, 0);
    return KILN_OK;
}

START_TEST(a_task_cannot_wait_for_its_own_full_queue) {
    use_channel(_i);
    int accepted = 0;
    ASSERT_OK(kiln_service_submit(open_service(0, &counter), flood, &accepted));
    ASSERT_OK(kiln_service_flush(open_service(0, &counter)));
    ck_assert(accepted >= 1000 && counts[0] == accepted);
}
END_TEST

static kiln_status compute(void *context) {
    kiln_client *client = NULL;
    ASSERT_OK(kiln_client_open("proxy:0", &client));
    const struct work work = test_work(client);
    kiln_buffer *x = test_words(client, 64, 1);
    for (int i = 0; i < 3000; i++) /* more than one batch */
        ASSERT_OK(kiln_launch(client, work.spin, test_grid(64), KILN_ARGS(x, 0)));
    test_expect_words(client, x, 3001);
    kiln_buffer_release(x);
    test_work_release(work);
    return kiln_service_submit_blocking(context, add_one, NULL);
}

START_TEST(calls_on_the_device_run_inline_inside_exclusive) {
    use_channel(_i);
    kiln_service *service = open_service(0, &counter);
    ASSERT_OK(kiln_service_submit(service, add_one, NULL));
    ASSERT_OK(kiln_service_exclusive(service, compute, service));
    ASSERT_OK(compute(service));
    ck_assert_int_eq(counts[0], 3);
}
END_TEST

static kiln_status hold_still(void *context) {
    const int before = counts[0];
    usleep(200);
    ck_assert_int_eq(counts[0], before);
    return add_one(context, NULL);
}

static void race(size_t index, void *context) {
    pthread_barrier_wait(context);
    kiln_client *client = NULL;
    ASSERT_OK(kiln_client_open("proxy:0", &client));
    kiln_service *service = open_service(0, &counter);
    for (int i = 0; i < 100; i++)
        ASSERT_OK(index % 8 == 0 ? kiln_service_exclusive(service, hold_still, counts)
                                 : kiln_service_submit(service, add_one, NULL));
}

START_TEST(racing_threads_open_a_device_once) {
    use_channel(_i);
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, 32);
    test_threads(32, race, &start);
    ASSERT_OK(kiln_service_flush(open_service(0, &counter)));
    ck_assert(proxy.opens == 1 && inits == 1 && counts[0] == 3200);
}
END_TEST

static pthread_barrier_t both_inside;
static atomic_int refusals;

static kiln_status enter_the_other(void *state, void *context) {
    pthread_barrier_wait(&both_inside);
    kiln_service *other = ((kiln_service **)context)[state == &counts[0]];
    refusals += kiln_service_submit_blocking(other, add_one, NULL) == KILN_ERROR_BUSY &&
                strstr(kiln_last_error(), "proxy:");
    return KILN_OK;
}

static void cross(size_t index, void *context) {
    kiln_service **services = context;
    services[index] = open_service(index, &counter);
    ASSERT_OK(kiln_service_submit(services[index], enter_the_other, services));
    ASSERT_OK(kiln_service_flush(services[index]));
}

START_TEST(two_devices_tasks_that_wait_for_each_other_do_not_hang) {
    use_channel(_i);
    kiln_service *services[2];
    pthread_barrier_init(&both_inside, NULL, 2);
    test_threads(2, cross, services);
    ck_assert_int_eq(refusals, _i == CHANNEL_DIRECT ? 2 : 1);
    ck_assert_int_eq(counts[0] + counts[1], 2 - refusals);
}
END_TEST

static void open_slow_or_quick(size_t index, void *context) {
    while (index == 0 && !proxy.opens)
        usleep(100);
    ASSERT_OK(kiln_client_open(index ? "proxy:1" : "proxy:0", (kiln_client **)context + index));
    if (index == 0) {
        ASSERT_OK(compute(open_service(0, &counter)));
        proxy.hold_open = false;
    }
}

START_TEST(a_slow_device_does_not_hold_up_another) {
    use_channel(_i);
    kiln_client *clients[2];
    proxy.hold_open = true;
    test_threads(2, open_slow_or_quick, clients);
    ck_assert_int_eq(proxy.opens, 2);
}
END_TEST

static void intrude(size_t index, void *context) {
    kiln_client *client = NULL;
    ASSERT_FAILS(kiln_client_open("proxy:0", &client), KILN_ERROR_BUSY, "direct channel");
    ASSERT_FAILS(kiln_buffer_view(context, index, 1, &(kiln_buffer *){NULL}), KILN_ERROR_BUSY,
                 "direct channel");
    kiln_buffer_release(context);
}

START_TEST(the_direct_channel_lets_other_threads_only_release) {
    use_channel(CHANNEL_DIRECT);
    kiln_client *client = NULL;
    ASSERT_OK(kiln_client_open("proxy:0", &client));
    test_threads(1, intrude, test_words(client, 64, 0));
    ck_assert_uint_eq(test_stats(client).number_allocs, 0);
}
END_TEST

int main(void) {
    const TTest *on_all[] = {
        tasks_run_in_order_and_failures_leave_the_service_usable,
        a_failed_task_keeps_its_message_past_those_that_it_queued,
        a_failed_init_is_tried_again,
        services_nest_while_their_table_grows_but_none_is_entered_twice,
        a_task_cannot_wait_for_its_own_full_queue,
        calls_on_the_device_run_inline_inside_exclusive,
        two_devices_tasks_that_wait_for_each_other_do_not_hang,
        a_slow_device_does_not_hold_up_another,
    };
    Suite *suite = suite_create("service");
    TCase *tests = test_case(suite, "service");
    for (size_t i = 0; i < sizeof on_all / sizeof *on_all; i++)
        tcase_add_loop_test(tests, on_all[i], CHANNEL_DIRECT, CHANNEL_THREAD + 1);
    tcase_add_loop_test(tests, racing_threads_open_a_device_once, CHANNEL_MUTEX,
                        CHANNEL_THREAD + 1);
    tcase_add_test(tests, the_direct_channel_lets_other_threads_only_release);
    return test_run(suite);
}
