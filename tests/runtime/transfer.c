/* Reads, writes, copies and fills. */
#include "runtime/runtime.h"

#include <stdlib.h>

static uint8_t *random_bytes(size_t bytes, uint64_t seed) {
    uint64_t *words = malloc(bytes + sizeof *words);
    for (size_t i = 0; i <= bytes / sizeof *words; i++)
        words[i] = test_random(&seed);
    return (uint8_t *)words;
}

static void expect_bytes(kiln_client *client, kiln_buffer *buffer, const uint8_t *expected) {
    const size_t bytes = kiln_buffer_size(buffer);
    uint8_t *got = malloc(bytes);
    ASSERT_OK(kiln_read(client, buffer, 0, got, bytes));
    ck_assert(memcmp(got, expected, bytes) == 0);
    free(got);
}

START_TEST(ranges_are_checked_and_nothing_is_fine) {
    kiln_buffer *x = test_words(test_client, 4, 7), *view = NULL, *empty = NULL;
    char data[32];
    const kiln_status refused = KILN_ERROR_INVALID_ARGUMENT;
    ASSERT_FAILS(kiln_read(test_client, x, 8, data, 9), refused,
                 "9 bytes at offset 8 lie outside a buffer of 16");
    ASSERT_FAILS(kiln_write(test_client, x, SIZE_MAX, data, 2), refused, "outside");
    ASSERT_FAILS(kiln_write(test_client, x, 0, NULL, 2), refused, "data is NULL");
    ASSERT_FAILS(kiln_read(test_client, NULL, 0, data, 1), refused, "NULL buffer");
    ASSERT_FAILS(kiln_read(other_device(), x, 0, data, 1), refused, "belongs to");
    ASSERT_FAILS(kiln_buffer_view(x, 17, 0, &view), refused, "outside");
    ASSERT_FAILS(kiln_copy(test_client, x, 4, x, 0, 8), refused, "overlap");
    ASSERT_FAILS(kiln_fill(test_client, x, 0, 16, data, 3), refused, "does not divide");
    ASSERT_FAILS(kiln_fill(test_client, x, 0, 16, data, 0), refused, "does not divide");
    ASSERT_OK(kiln_buffer_create(test_client, NULL, 0, &empty));
    ASSERT_OK(kiln_buffer_view(empty, 0, 0, &view));
    ASSERT_OK(kiln_write(test_client, x, 16, NULL, 0));
    ASSERT_OK(kiln_read(test_client, view, 0, NULL, 0));
    ASSERT_OK(kiln_copy(test_client, x, 0, NULL, 0, 0));
    ASSERT_OK(kiln_fill(test_client, empty, 0, 0, NULL, 0));
    test_expect_words(test_client, x, 7);
    kiln_buffer_release(empty);
    kiln_buffer_release(view);
    kiln_buffer_release(x);
}
END_TEST

START_TEST(any_pattern_fills_any_range) {
    enum { BYTES = 200000 };
    static const size_t pattern_sizes[] = {1, 2, 3, 4, 6, 8, 12, 128, 20000};
    uint8_t *model = random_bytes(BYTES, 1), *pattern = random_bytes(20000, 2);
    kiln_buffer *buffer = NULL;
    ASSERT_OK(kiln_buffer_create(test_client, model, BYTES, &buffer));
    uint64_t seed = 3;
    for (size_t round = 0; round < 72; round++) {
        const size_t size = pattern_sizes[round % 9], offset = test_random(&seed) % 999;
        const size_t bytes =
            size * (1 + test_random(&seed) % (round % 2 ? 5 : (BYTES - 999) / size));
        ASSERT_OK(kiln_fill(test_client, buffer, offset, bytes, pattern + round % 8 * (size < 999),
                            size));
        for (size_t i = 0; i < bytes; i++)
            model[offset + i] = pattern[round % 8 * (size < 999) + i % size];
        expect_bytes(test_client, buffer, model);
    }
    kiln_buffer_release(buffer);
    free(model);
    free(pattern);
}
END_TEST

START_TEST(large_data_passes_through_bounded_staging_and_other_devices) {
    const size_t bytes = (TEST_SANITIZED ? 5 : 100) * MIB + 13;
    uint8_t *data = random_bytes(bytes, 4);
    kiln_buffer *here = NULL, *there = NULL;
    ASSERT_OK(kiln_memory_cleanup(test_client));
    ASSERT_OK(kiln_buffer_create(test_client, data, bytes, &here));
    ASSERT_OK(kiln_buffer_empty(other_device(), bytes, &there));
    ASSERT_OK(kiln_copy(test_client, there, 0, here, 0, bytes));
    ASSERT_OK(kiln_copy(test_client, here, 1, there, 0, bytes - 1));
    memmove(data + 1, data, bytes - 1);
    expect_bytes(test_client, here, data);
    ck_assert_uint_le(test_stats(test_client).bytes_host, 64 * MIB);
    kiln_buffer_release(here);
    kiln_buffer_release(there);
    free(data);
}
END_TEST

/* One pinned transfer, one small pageable one, and one that is larger than all staging memory. */
START_TEST(asynchronous_transfers_keep_their_place_in_the_stream) {
    const size_t sizes[] = {MIB, 400, (TEST_SANITIZED ? 9 : 70) * MIB};
    kiln_transfer transfers[3];
    uint8_t *expected = random_bytes(sizes[2], 5);
    for (size_t i = 0; i < 3; i++) {
        transfers[i] = (kiln_transfer){test_words(test_client, sizes[i] / 4 + 1, 0), 4,
                                       i ? malloc(sizes[i]) : NULL, sizes[i]};
        if (i == 0)
            ASSERT_OK(kiln_host_allocate(test_client, sizes[i], &transfers[i].data));
        memcpy(transfers[i].data, expected, sizes[i]);
    }
    kiln_event *written = NULL, *read = NULL;
    ASSERT_OK(kiln_write_async(test_client, transfers, 3, &written));
    ASSERT_OK(kiln_event_wait(written, KILN_FOREVER));
    for (size_t i = 0; i < 3; i++)
        memset(transfers[i].data, 0, sizes[i]);
    ASSERT_OK(kiln_read_async(test_client, transfers, 3, &read));
    for (size_t i = 0; i < 3; i++) {
        ASSERT_OK(kiln_fill(test_client, transfers[i].buffer, 0, sizes[i], "", 1));
        kiln_buffer_release(transfers[i].buffer);
    }
    ASSERT_OK(kiln_event_wait(read, KILN_FOREVER));
    for (size_t i = 0; i < 3; i++)
        ck_assert(memcmp(transfers[i].data, expected, sizes[i]) == 0);
    ASSERT_FAILS(kiln_host_free(test_client, transfers[1].data), KILN_ERROR_INVALID_ARGUMENT,
                 "did not give");
    ASSERT_OK(kiln_host_free(test_client, transfers[0].data));
    free(transfers[1].data);
    free(transfers[2].data);
    free(expected);
    kiln_event_release(written);
    kiln_event_release(read);
}
END_TEST

void add_transfer_tests(TCase *tests) {
    tcase_add_test(tests, ranges_are_checked_and_nothing_is_fine);
    tcase_add_test(tests, any_pattern_fills_any_range);
    tcase_add_test(tests, large_data_passes_through_bounded_staging_and_other_devices);
    tcase_add_test(tests, asynchronous_transfers_keep_their_place_in_the_stream);
}
