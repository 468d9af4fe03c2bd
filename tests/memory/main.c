/* Runs the memory suite, and checks that no test leaves anything allocated. */
#include "memory/memory.h"

struct work work;

static void set_up(void) {
    static uint64_t budget;
    if (!work.step) {
        work = test_work(test_client);
        budget = test_stats(test_client).bytes_budget;
    }
    kiln_clear_error(test_client);
    ASSERT_OK(kiln_memory_set_eviction(test_client, true));
    ASSERT_OK(kiln_memory_set_budget(test_client, budget));
    ASSERT_OK(kiln_memory_cleanup(test_client));
}

static void expect_nothing_left(void) {
    ASSERT_OK(kiln_memory_cleanup(test_client));
    const kiln_memory_stats stats = test_stats(test_client);
    ck_assert_uint_eq(stats.number_allocs, 0);
    ck_assert_uint_eq(stats.bytes_in_use + stats.bytes_padding + stats.bytes_evicted, 0);
    ck_assert_uint_eq(stats.bytes_reserved + stats.bytes_host, 0);
}

int main(void) {
    Suite *suite = suite_create("memory");
    TCase *tests[] = {test_case(suite, "pool"), test_case(suite, "eviction"),
                      test_case(suite, "model"), test_case(suite, "tensor")};
    for (size_t i = 0; i < 4; i++)
        tcase_add_checked_fixture(tests[i], set_up, expect_nothing_left);
    add_pool_tests(tests[0]);
    add_eviction_tests(tests[1]);
    add_model_tests(tests[2]);
    add_tensor_tests(tests[3]);
    return test_run_on_backend(suite);
}
