/* What the backend sees of the pool, and what happens when it refuses memory. */
#include "proxy/proxy.h"
#include "support/work.h"

enum { COUNT = 12, WORDS = MIB };

static void verify_and_release(kiln_client *client, kiln_buffer **buffers, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        test_expect_words(client, buffers[i], i);
        kiln_buffer_release(buffers[i]);
    }
    ASSERT_OK(kiln_memory_cleanup(client));
    ck_assert_int_eq(proxy.pages, 0);
}

/* The loop's index says who sets the limit: the driver, or the variable. */
START_TEST(buffers_are_evicted_at_either_limit) {
    if (_i)
        ASSERT_OK(kiln_configure("KILN_MEMORY_LIMIT", " 9 MiB "));
    else
        proxy.limits[KILN_PAGE_DEVICE] = 9 * MIB;
    kiln_client *client = proxy_open();
    kiln_buffer *buffers[COUNT], *huge = NULL;
    for (uint32_t i = 0; i < COUNT; i++)
        buffers[i] = test_words(client, WORDS, i);
    ASSERT_FAILS(kiln_buffer_empty(client, 10 * MIB, &huge), KILN_ERROR_OUT_OF_MEMORY,
                 _i ? "budget is 9437184" : "no more could be allocated");
    verify_and_release(client, buffers, COUNT);
    ck_assert_uint_le(proxy.peak_device_bytes, 9 * MIB);
}
END_TEST

START_TEST(when_the_host_is_full_too_every_buffer_keeps_its_contents) {
    kiln_client *client = proxy_open();
    ASSERT_OK(kiln_memory_set_budget(client, 8 * MIB));
    proxy.limits[KILN_PAGE_HOST] = 9 * MIB;
    kiln_buffer *buffers[4], *more = NULL;
    for (uint32_t i = 0; i < 4; i++)
        buffers[i] = test_words(client, WORDS, i);
    ASSERT_FAILS(kiln_buffer_empty(client, 4 * MIB, &more), KILN_ERROR_OUT_OF_MEMORY,
                 "cannot evict");
    proxy.limits[KILN_PAGE_HOST] = 0;
    verify_and_release(client, buffers, 4);
}
END_TEST

START_TEST(limits_are_read_as_people_write_them) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {{"64MiB", 64 * MIB},
                 {"1.5G", 1536 * MIB},
                 {"2gb", 2000000000},
                 {"4096", 4096},
                 {"50 %", 0}};
    static const char *const nonsense[] = {"lots", "-1", "0", "101%", "1e9"};
    ASSERT_FAILS(kiln_configure("KILN_MEMORY_LIMIT", nonsense[_i]), KILN_ERROR_INVALID_ARGUMENT,
                 "KILN_MEMORY_LIMIT");
    ASSERT_OK(kiln_configure("KILN_MEMORY_LIMIT", cases[_i].text));
    kiln_client *client = proxy_open();
    ck_assert_uint_eq(test_stats(client).bytes_budget,
                      cases[_i].bytes ? cases[_i].bytes
                                      : kiln_client_device(client)->memory_bytes / 2);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("memory refusal");
    TCase *tests = test_case(suite, "refusal");
    tcase_add_loop_test(tests, buffers_are_evicted_at_either_limit, 0, 2);
    tcase_add_test(tests, when_the_host_is_full_too_every_buffer_keeps_its_contents);
    tcase_add_loop_test(tests, limits_are_read_as_people_write_them, 0, 5);
    return test_run(suite);
}
