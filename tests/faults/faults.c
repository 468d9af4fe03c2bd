/* A full workload, with each call of the plugin and each host allocation going wrong in turn. Every
 * run gives a status or the right result, leaks nothing and does not hang. */
#include "faults/workload.h"
#include "proxy/proxy.h"
#include "support/work.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_long allocations_left;

static bool may_allocate(void) { return allocations_left <= 0 || --allocations_left != 0; }

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters { return may_allocate() ? __real_##name arguments : NULL; }
// clang-format off
WRAP(malloc, (size_t bytes), (bytes))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t bytes), (old, bytes))
WRAP(strdup, (const char *text), (text))
WRAP(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
// clang-format on

/* Gives what is wrong after a run, or NULL. */
static const char *judge(kiln_client *client, kiln_status status, bool right, bool may_be_lost) {
    if (status == KILN_OK && !right)
        return "a wrong result passed for good";
    kiln_clear_error(client);
    status = workload_run(client, &right);
    if (status == KILN_ERROR_DEVICE_LOST && may_be_lost)
        return workload_run(client, &right) == KILN_ERROR_DEVICE_LOST ? NULL
                                                                      : "a lost device took a call";
    if (status != KILN_OK || !right)
        return "the client does not work afterwards";
    for (int tries = 0; tries < 5000; tries++) { /* an event's thread may still be letting go */
        if (kiln_memory_cleanup(client) != KILN_OK)
            return "cleaning up failed";
        if (!test_stats(client).number_allocs && proxy.pages + proxy.kernels + proxy.timers == 0 &&
            proxy.streams <= 2)
            return NULL;
        usleep(1000);
    }
    return "something leaked";
}

enum { CHILD_RIGHT, CHILD_WRONG, CHILD_UNTOUCHED };

static int run_with_mishap(long call) {
    alarm(60);
    kiln_client *client = NULL;
    bool right = false;
    proxy.countdown = call;
    kiln_status status = kiln_client_open("proxy:0", &client);
    if (status == KILN_OK)
        status = workload_run(client, &right);
    const bool happened = atomic_exchange(&proxy.countdown, 0) <= 0;
    const bool explained = *kiln_last_error();
    const char *wrong = status != KILN_OK && !explained ? "a failure has no message"
                        : !client && kiln_client_open("proxy:0", &client) != KILN_OK
                            ? "the device does not open afterwards"
                        : proxy.mishap == PROXY_DELAY && status != KILN_OK
                            ? "a delay made it fail"
                            : judge(client, status, right, proxy.mishap != PROXY_DELAY);
    if (wrong)
        fprintf(stderr, "call %ld: %s: %s\n", call, wrong, kiln_last_error());
    return wrong ? CHILD_WRONG : happened ? CHILD_RIGHT : CHILD_UNTOUCHED;
}

/* Each run has a process of its own, since a lost device stays lost. */
START_TEST(each_call_of_the_plugin_goes_wrong_in_turn) {
    proxy.mishap = (enum proxy_mishap)(_i / 2);
    proxy.minimal = _i % 2;
    int outcome = CHILD_RIGHT;
    long call = 0;
    while (outcome == CHILD_RIGHT) {
        call++;
        if (fork() == 0)
            _exit(kiln_backend_register(proxy_entry) == KILN_OK ? run_with_mishap(call)
                                                                : CHILD_WRONG);
        ck_assert_int_gt(wait(&outcome), 0);
        ck_assert_msg(WIFEXITED(outcome), "call %ld: signal %d", call, WTERMSIG(outcome));
        outcome = WEXITSTATUS(outcome);
    }
    ck_assert_int_eq(outcome, CHILD_UNTOUCHED);
    ck_assert_int_gt(call, 40);
}
END_TEST

START_TEST(each_host_allocation_fails_in_turn) {
    ASSERT_OK(kiln_backend_register(proxy_entry));
    kiln_client *client = NULL;
    for (long allocation = 1; !client; allocation++) {
        allocations_left = allocation;
        const kiln_status status = kiln_client_open("proxy:0", &client);
        allocations_left = 0;
        ck_assert_msg(status == KILN_OK || status == KILN_ERROR_OUT_OF_MEMORY, "%s",
                      kiln_last_error());
    }
    long allocation = 0;
    for (bool happened = true; happened;) {
        bool right = false;
        allocations_left = ++allocation;
        const kiln_status status = workload_run(client, &right);
        happened = atomic_exchange(&allocations_left, 0) <= 0;
        ck_assert_msg(status == KILN_OK || status == KILN_ERROR_OUT_OF_MEMORY, "allocation %ld: %s",
                      allocation, kiln_last_error());
        const char *wrong = judge(client, status, right, false);
        ck_assert_msg(!wrong, "allocation %ld: %s: %s", allocation, wrong, kiln_last_error());
        ASSERT_OK(kiln_sync(client));
    }
    ck_assert_int_gt(allocation, 40);
}
END_TEST

/* Each second launch fails its proof, and runs the variant with checks. */
START_TEST(a_warm_launch_allocates_nothing) {
    static const kiln_launch_options contained = {.checks = KILN_CHECKS_CONTAIN};
    kiln_client *client = proxy_open();
    const struct work work = test_work(client);
    kiln_buffer *x = test_words(client, 64, 0);
    for (int round = 0; round < 200; round++) {
        if (round == 100)
            allocations_left = 1000000;
        ASSERT_OK(kiln_launch(client, work.step, test_grid(64), KILN_ARGS(x, round)));
        ASSERT_OK(
            kiln_launch_with(client, work.step, test_grid(128), KILN_ARGS(x, round), &contained));
        ASSERT_OK(kiln_sync(client));
    }
    ck_assert_int_eq(atomic_exchange(&allocations_left, 0), 1000000);
    kiln_buffer_release(x);
    test_work_release(work);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("faults");
    TCase *tests = test_case(suite, "faults");
    tcase_add_loop_test(tests, each_call_of_the_plugin_goes_wrong_in_turn, 0, 6);
    tcase_add_test(tests, each_host_allocation_fails_in_turn);
    tcase_add_test(tests, a_warm_launch_allocates_nothing);
    return test_run(suite);
}
