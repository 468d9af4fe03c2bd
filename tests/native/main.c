/* Runs the native suite for the backend whose foreign_*.c is linked in. */
#include "native/native.h"

struct work work;

static void set_up(void) {
    if (!work.step)
        work = test_work(test_client);
    kiln_clear_error(test_client);
}

uint64_t handle_of(kiln_client *client, kiln_native_kind kind) {
    uint64_t handle = 0;
    ASSERT_OK(kiln_native_handle(client, kind, &handle));
    return handle;
}

int main(void) {
    Suite *suite = suite_create("native");
    TCase *tests = test_case(suite, foreign.backend);
    tcase_add_checked_fixture(tests, set_up, NULL);
    add_memory_tests(tests);
    add_kernel_tests(tests);
    foreign_add_tests(tests);
    return test_run_on_backend(suite);
}
