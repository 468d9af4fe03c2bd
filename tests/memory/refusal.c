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
    ck_assert(!kiln_buffer_is_resident(buffers[1]));
    test_expect_words(client, buffers[1], 1);
    proxy.limits[KILN_PAGE_HOST] = 0;
    verify_and_release(client, buffers, 4);
}
END_TEST

START_TEST(an_evicted_buffer_is_read_with_no_memory_and_keeps_its_writers_failure) {
    kiln_client *client = proxy_open(), *writer = test_stream(client);
    const struct work work = test_work(client);
    kiln_buffer *good = test_words(client, 64, 5), *bad = test_words(client, 64, 5), *view = NULL;
    ASSERT_OK(kiln_write(client, good, 40, &(uint32_t){9}, 4));
    ASSERT_OK(kiln_buffer_view(good, 32, 32, &view));
    ASSERT_OK(kiln_launch(writer, work.step, test_grid(128), KILN_ARGS(bad, 1)));
    ASSERT_OK(kiln_memory_set_budget(client, 0));
    uint32_t words[2] = {0};
    kiln_event *event = NULL;
    ASSERT_OK(kiln_read_async(client, &(kiln_transfer){view, 4, words, 8}, 1, &event));
    ASSERT_OK(kiln_event_wait(event, KILN_FOREVER));
    ck_assert(words[0] == 5 && words[1] == 9);
    ASSERT_FAILS(kiln_read(client, bad, 0, words, 4), KILN_ERROR_OUT_OF_BOUNDS, "advance");
    kiln_event_release(event);
    kiln_buffer_release(view);
    kiln_buffer_release(good);
    kiln_buffer_release(bad);
    kiln_client_release(writer);
    test_work_release(work);
}
END_TEST

START_TEST(the_cpus_buffers_are_read_with_no_staging_memory) {
    kiln_client *client = proxy_open();
    kiln_buffer *buffer = test_words(client, WORDS, 0);
    proxy.limits[KILN_PAGE_HOST] = 1;
    verify_and_release(client, &buffer, 1);
}
END_TEST

START_TEST(by_default_the_cpu_does_not_evict_past_its_budget) {
    ASSERT_OK(kiln_configure("KILN_EVICTION", ""));
    ASSERT_OK(kiln_configure("KILN_MEMORY_LIMIT", "9MiB"));
    kiln_client *client = proxy_open();
    kiln_buffer *buffers[] = {test_words(client, WORDS, 0), test_words(client, WORDS, 1)},
                *more = NULL;
    ASSERT_FAILS(kiln_buffer_empty(client, 4 * MIB, &more), KILN_ERROR_OUT_OF_MEMORY,
                 "memory is the host's");
    ck_assert_uint_eq(test_stats(client).bytes_host, 0);
    verify_and_release(client, buffers, 2);
}
END_TEST

START_TEST(a_small_container_has_room_for_staging_beside_the_budget) {
    static char data[64 * MIB];
    proxy.available_bytes = 256 * MIB;
    kiln_client *client = proxy_open();
    kiln_buffer *all = NULL;
    kiln_event *event = NULL;
    ASSERT_OK(kiln_buffer_empty(client, test_stats(client).bytes_budget, &all));
    ASSERT_OK(kiln_read_async(client, &(kiln_transfer){all, 0, data, sizeof data}, 1, &event));
    ASSERT_OK(kiln_event_wait(event, KILN_FOREVER));
    ck_assert_uint_le(proxy.bytes[KILN_PAGE_DEVICE] + proxy.bytes[KILN_PAGE_HOST], 256 * MIB);
    kiln_event_release(event);
    kiln_buffer_release(all);
}
END_TEST

START_TEST(pinned_blocks_and_buffers_share_a_small_container) {
    proxy.available_bytes = 256 * MIB;
    kiln_client *client = proxy_open();
    kiln_buffer *buffer = NULL;
    void *first = NULL, *second = NULL;
    const uint64_t budget = test_stats(client).bytes_budget;
    ASSERT_OK(kiln_host_allocate(client, 128 * MIB, &first));
    ASSERT_FAILS(kiln_host_allocate(client, 128 * MIB, &second), KILN_ERROR_OUT_OF_MEMORY,
                 "the host has room for");
    ASSERT_FAILS(kiln_buffer_empty(client, 128 * MIB, &buffer), KILN_ERROR_OUT_OF_MEMORY, "budget");
    ASSERT_OK(kiln_host_free(client, first));
    ck_assert_uint_eq(test_stats(client).bytes_budget, budget);
    ASSERT_OK(kiln_host_allocate(client, 160 * MIB, &first));
    ASSERT_OK(kiln_host_free(client, first));
    ASSERT_OK(kiln_buffer_empty(client, 160 * MIB, &buffer));
    ck_assert_uint_le(proxy.bytes[KILN_PAGE_DEVICE] + proxy.bytes[KILN_PAGE_HOST], 256 * MIB);
    kiln_buffer_release(buffer);
}
END_TEST

START_TEST(small_pinned_blocks_stop_at_the_budget_and_are_used_again) {
    proxy.available_bytes = 256 * MIB;
    kiln_client *client = proxy_open();
    const uint64_t budget = test_stats(client).bytes_budget;
    void *blocks[256];
    size_t count = 0;
    while (count < 256 && kiln_host_allocate(client, MIB, &blocks[count]) == KILN_OK)
        count++;
    ck_assert_uint_eq(count, budget / MIB);
    ASSERT_OK(kiln_host_free(client, blocks[0]));
    ASSERT_OK(kiln_host_allocate(client, MIB, &blocks[0]));
    while (count)
        ASSERT_OK(kiln_host_free(client, blocks[--count]));
}
END_TEST

/* Other processes come and go, so it has several tries. */
START_TEST(memory_that_is_reserved_but_untouched_is_not_available) {
    kiln_client *client = proxy_open();
    bool has_fallen = false;
    for (int try = 0; try < 10 && !has_fallen; try++) {
        uint64_t total = 0, before = 0, after = 0;
        kiln_buffer *buffer = NULL;
        ASSERT_OK(kiln_memory_available(client, &total, &before));
        ASSERT_OK(kiln_buffer_empty(client, before / 2, &buffer));
        ASSERT_OK(kiln_memory_available(client, &total, &after));
        has_fallen = after < before / 8 * 5;
        kiln_buffer_release(buffer);
        ASSERT_OK(kiln_memory_cleanup(client));
    }
    ck_assert(has_fallen);
}
END_TEST

START_TEST(equal_programs_share_their_code_until_the_last_is_released) {
    static const char source[] = "kernel void k(global int *x) { x[0]++; }";
    kiln_client *client = proxy_open();
    kiln_buffer *x = test_words(client, 1, 0);
    kiln_kernel *kernels[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        kernels[i] = test_kernel(
            client, i == COUNT - 1 ? "kernel void k(global int *x) { x[0] += 100; }" : source, "k");
        ASSERT_OK(kiln_launch(client, kernels[i], kiln_grid1(1, 0), KILN_ARGS(x)));
    }
    for (size_t i = 0; i < COUNT; i++) {
        ck_assert_int_eq(proxy.kernels, i < COUNT - 1 ? 2 : 1);
        ASSERT_OK(kiln_launch(client, kernels[i], kiln_grid1(1, 0), KILN_ARGS(x)));
        kiln_kernel_release(kernels[i]);
        ASSERT_OK(kiln_memory_cleanup(client));
    }
    ck_assert_int_eq(proxy.kernels, 0);
    test_expect_words(client, x, 2 * (COUNT - 1 + 100));
    kiln_buffer_release(x);
}
END_TEST

START_TEST(equal_native_kernels_each_have_their_own_code) {
    kiln_client *client = proxy_open();
    const kiln_native_kernel native = {"proxy", .name = "k", .code = "any", .parameters = "int x"};
    const kiln_program_desc desc = {"", .native_kernels = &native, .native_kernel_count = 1};
    kiln_kernel *kernels[2];
    for (size_t i = 0; i < 2; i++) {
        kiln_program *program = NULL;
        ASSERT_OK(kiln_program_create_with(client, &desc, &program));
        ASSERT_OK(kiln_program_kernel(program, "k", &kernels[i]));
        kiln_program_release(program);
        ASSERT_OK(kiln_launch_with(client, kernels[i], kiln_grid1(1, 1), KILN_ARGS(1),
                                   &(kiln_launch_options){.compile_only = true}));
    }
    ck_assert_int_eq(proxy.kernels, 2);
    kiln_kernel_release(kernels[0]);
    kiln_kernel_release(kernels[1]);
    ASSERT_OK(kiln_memory_cleanup(client));
    ck_assert_int_eq(proxy.kernels, 0);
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
    tcase_add_test(tests, an_evicted_buffer_is_read_with_no_memory_and_keeps_its_writers_failure);
    tcase_add_test(tests, the_cpus_buffers_are_read_with_no_staging_memory);
    tcase_add_test(tests, by_default_the_cpu_does_not_evict_past_its_budget);
    tcase_add_test(tests, a_small_container_has_room_for_staging_beside_the_budget);
    tcase_add_test(tests, pinned_blocks_and_buffers_share_a_small_container);
    tcase_add_test(tests, small_pinned_blocks_stop_at_the_budget_and_are_used_again);
    tcase_add_test(tests, memory_that_is_reserved_but_untouched_is_not_available);
    tcase_add_test(tests, equal_programs_share_their_code_until_the_last_is_released);
    tcase_add_test(tests, equal_native_kernels_each_have_their_own_code);
    tcase_add_loop_test(tests, limits_are_read_as_people_write_them, 0, 5);
    return test_run(suite);
}
