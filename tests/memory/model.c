/* Random sizes, views and pins on two streams under a tight budget, against a host model. Two
 * buffers of the largest size fit beside the page of the one that may be pinned, so no call may
 * fail. KILN_TEST_OPERATIONS sets the length. */
#include "memory/memory.h"

#include <stdlib.h>

enum { BUFFERS = 24, MAX_GROUPS = 1024, MAX_BYTES = MAX_GROUPS * 64 * 4, BUDGET = 3 * MAX_BYTES };

struct entry {
    kiln_buffer *buffer;
    size_t groups;
    uint32_t *model;
};

static void renew(kiln_client *client, struct entry *entry, uint64_t *seed) {
    kiln_buffer_release(entry->buffer);
    free(entry->model);
    entry->groups = 1 + test_random(seed) % (MAX_GROUPS >> test_random(seed) % 6);
    entry->model = malloc(entry->groups * 256);
    for (size_t i = 0; i < entry->groups * 64; i++)
        entry->model[i] = (uint32_t)test_random(seed);
    ASSERT_OK(kiln_buffer_create(client, entry->model, entry->groups * 256, &entry->buffer));
}

static void verify(kiln_client *client, const struct entry *entry) {
    static uint32_t got[MAX_BYTES / 4];
    ASSERT_OK(kiln_read(client, entry->buffer, 0, got, entry->groups * 256));
    ck_assert(memcmp(got, entry->model, entry->groups * 256) == 0);
}

static void mix_views(kiln_client *client, struct entry *to, const struct entry *from,
                      uint64_t *seed) {
    const size_t groups =
        1 + test_random(seed) % (to->groups < from->groups ? to->groups : from->groups);
    const size_t first = test_random(seed) % (to->groups - groups + 1) * 64;
    kiln_buffer *view = NULL;
    ASSERT_OK(kiln_buffer_view(to->buffer, first * 4, groups * 256, &view));
    ASSERT_OK(kiln_launch(client, work.mix, test_grid(groups * 64),
                          KILN_ARGS(view, from->buffer, groups)));
    kiln_buffer_release(view);
    for (size_t i = 0; i < groups * 64; i++)
        to->model[first + i] += test_step(from->model[i], (uint32_t)groups);
}

START_TEST(no_byte_is_lost_and_the_budget_holds) {
    ASSERT_OK(kiln_memory_set_budget(test_client, BUDGET));
    kiln_client *streams[] = {test_client, test_stream(test_client)};
    struct entry entries[BUFFERS] = {0};
    kiln_buffer *pinned = NULL;
    uint64_t seed = 11;
    for (size_t i = 0; i < BUFFERS; i++)
        renew(test_client, &entries[i], &seed);
    for (size_t left = test_setting("KILN_TEST_OPERATIONS", 2000); left; left--) {
        kiln_client *client = streams[test_random(&seed) % 2];
        const size_t index = test_random(&seed) % BUFFERS, choice = test_random(&seed) % 100;
        struct entry *entry = &entries[index];
        if (choice < 65) {
            mix_views(client, entry,
                      &entries[(index + 1 + test_random(&seed) % (BUFFERS - 1)) % BUFFERS], &seed);
        } else if (choice < 78) {
            renew(client, entry, &seed);
        } else if (choice < 85) {
            ASSERT_OK(kiln_buffer_unpin(pinned));
            kiln_buffer_release(pinned);
            pinned = kiln_buffer_retain(entry->buffer);
            ASSERT_OK(kiln_buffer_pin(pinned));
        } else if (choice < 86) {
            ASSERT_OK(kiln_memory_cleanup(client));
        } else {
            verify(client, entry);
        }
        ck_assert(kiln_buffer_is_resident(pinned) && test_stats(client).bytes_reserved <= BUDGET);
    }
    for (size_t i = 0; i < BUFFERS; i++) {
        verify(test_client, &entries[i]);
        kiln_buffer_release(entries[i].buffer);
        free(entries[i].model);
    }
    kiln_buffer_release(pinned);
    kiln_client_release(streams[1]);
}
END_TEST

void add_model_tests(TCase *tests) { tcase_add_test(tests, no_byte_is_lost_and_the_budget_holds); }
