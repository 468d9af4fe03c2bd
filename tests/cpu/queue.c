/* The kit's host queue, with commands that block and fail when told to. */
#include "support/test.h"

#include <kiln/kit/queue.h>
#include <kiln/kit/support.h>
#include <semaphore.h>

/* A launch's scalar says what it does; it also goes to the device's record. */
enum { BLOCK = 1, FAIL = 2, PLAIN = 3 };

struct kiln_plugin_device {
    sem_t gate;
    uint64_t record[8];
    size_t count;
};

static kiln_plugin_device device;
static kiln_kit_queue *queue;
static kiln_plugin_stream *streams[2];
static kiln_plugin_error error;

static kiln_status run(kiln_plugin_device *self, const kiln_command *command,
                       kiln_plugin_error *failure) {
    const uint64_t action = *(const uint64_t *)command->launch.scalars;
    if (action == BLOCK)
        sem_wait(&self->gate);
    self->record[self->count++] = action + command->launch.bindings[0].offset;
    return action == FAIL ? kiln_kit_fail(failure, KILN_ERROR_KERNEL, 0, "number %zu", self->count)
                          : KILN_OK;
}

static kiln_kit_launch_size measure(const kiln_plugin_kernel *kernel) {
    (void)kernel;
    return (kiln_kit_launch_size){1, sizeof(uint64_t)};
}

static void set_up(void) {
    sem_init(&device.gate, 0, 0);
    const kiln_kit_queue_desc desc = {&device, run, measure};
    ck_assert_int_eq(kiln_kit_queue_create(&desc, &queue, &error), KILN_OK);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(kiln_kit_queue_create_stream(queue, &streams[i], &error), KILN_OK);
}

static void tear_down(void) {
    for (int i = 0; i < 2; i++)
        kiln_kit_queue_destroy_stream(&device, streams[i]);
    kiln_kit_queue_destroy(queue);
}

/* The commands are longer than the kit's, as a newer core's would be, and are spoilt on return. */
static void submit(int stream, uint64_t value, size_t count, uint64_t action) {
    static struct {
        kiln_command command;
        uint64_t newer;
    } commands[2];
    static uint64_t scalars;
    static kiln_plugin_place places[2];
    scalars = action;
    for (size_t i = 0; i < count; i++) {
        places[i].offset = 10 * i;
        commands[i].command = (kiln_command){.launch = {NULL, &places[i], &scalars}};
    }
    ck_assert_int_eq(kiln_kit_queue_submit(&device, streams[stream], &commands[0].command, count,
                                           sizeof *commands, value, &error),
                     KILN_OK);
    memset(commands, 0xff, sizeof commands);
    scalars = places[0].offset = places[1].offset = 99;
}

static kiln_status await(int stream, uint64_t value, uint64_t timeout_ns) {
    return kiln_kit_queue_wait(&device, streams[stream], value, timeout_ns, &error);
}

static void check_poll(int stream, kiln_status status, uint64_t expected) {
    uint64_t value = UINT64_MAX;
    ck_assert_int_eq(kiln_kit_queue_poll(&device, streams[stream], &value, &error), status);
    ck_assert_uint_eq(value, expected);
}

START_TEST(submit_copies_its_commands_and_does_not_wait) {
    submit(0, 5, 1, BLOCK);
    submit(1, 7, 2, PLAIN);
    check_poll(0, KILN_OK, 0);
    ck_assert_int_eq(await(1, 7, 1000), KILN_ERROR_TIMEOUT);
    sem_post(&device.gate);
    ck_assert_int_eq(await(1, 7, KILN_FOREVER), KILN_OK);
    check_poll(0, KILN_OK, 5);
    const uint64_t expected[8] = {BLOCK, PLAIN, PLAIN + 10};
    ck_assert_mem_eq(device.record, expected, sizeof expected);
}
END_TEST

START_TEST(an_empty_batch_ends_with_the_work_before_it) {
    submit(0, 1, 0, 0);
    submit(0, 2, 1, BLOCK);
    submit(0, 3, 0, 0);
    submit(0, 4, 1, BLOCK);
    check_poll(0, KILN_OK, 1);
    sem_post(&device.gate);
    ck_assert_int_eq(await(0, 3, KILN_FOREVER), KILN_OK);
    check_poll(0, KILN_OK, 3);
    sem_post(&device.gate);
    ck_assert_int_eq(await(0, 4, KILN_FOREVER), KILN_OK);
}
END_TEST

START_TEST(each_failed_batch_fails_one_poll_of_its_own_stream) {
    submit(0, 1, 2, FAIL);
    submit(0, 2, 1, FAIL);
    submit(0, 3, 1, PLAIN);
    ck_assert_int_eq(await(0, 3, KILN_FOREVER), KILN_OK);
    check_poll(1, KILN_OK, 0);
    check_poll(0, KILN_ERROR_KERNEL, 1);
    ck_assert_str_eq(error.message, "number 1");
    check_poll(0, KILN_ERROR_KERNEL, 2);
    ck_assert_str_eq(error.message, "number 3");
    check_poll(0, KILN_OK, 3);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("host queue");
    TCase *tests = test_case(suite, "queue");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, submit_copies_its_commands_and_does_not_wait);
    tcase_add_test(tests, an_empty_batch_ends_with_the_work_before_it);
    tcase_add_test(tests, each_failed_batch_fails_one_poll_of_its_own_stream);
    return test_run(suite);
}
