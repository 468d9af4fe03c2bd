/* Eight threads make random calls on shared streams and buffers. A lock for each buffer is held
 * while a call is made, not while its work runs, and so gives the order in which a host model does
 * the same. KILN_TEST_OPERATIONS sets the length. */
#include "runtime/runtime.h"

#include <pthread.h>

enum { THREADS = 8, STREAMS = 5, BUFFERS = 12, COUNT = 128 };

struct shared {
    pthread_mutex_t lock;
    kiln_buffer *buffer;
    uint32_t model[COUNT];
};

struct world {
    kiln_client *streams[STREAMS];
    struct shared buffers[BUFFERS];
    size_t operations;
};

static void verify(kiln_client *stream, const struct shared *shared, bool later) {
    uint32_t got[COUNT];
    if (later) {
        kiln_event *event = NULL;
        ASSERT_OK(kiln_read_async(stream, &(kiln_transfer){shared->buffer, 0, got, sizeof got}, 1,
                                  &event));
        ASSERT_OK(kiln_event_wait(event, KILN_FOREVER));
        kiln_event_release(event);
    } else {
        ASSERT_OK(kiln_read(stream, shared->buffer, 0, got, sizeof got));
    }
    if (memcmp(got, shared->model, sizeof got) != 0)
        ck_abort_msg("a buffer differs from its model");
}

static void operate(kiln_client *stream, struct shared *a, const struct shared *b, uint64_t *seed) {
    const uint32_t k = (uint32_t)test_random(seed), choice = test_random(seed) % 100;
    const size_t first = test_random(seed) % COUNT, count = test_random(seed) % (COUNT - first + 1);
    if (choice < 30) {
        ASSERT_OK(kiln_launch(stream, work.step, test_grid(COUNT), KILN_ARGS(a->buffer, k)));
        for (size_t i = 0; i < COUNT; i++)
            a->model[i] = test_step(a->model[i], k);
    } else if (choice < 65) {
        ASSERT_OK(
            kiln_launch(stream, work.mix, test_grid(COUNT), KILN_ARGS(a->buffer, b->buffer, k)));
        for (size_t i = 0; i < COUNT; i++)
            a->model[i] += test_step(b->model[i], k);
    } else if (choice < 77) {
        ASSERT_OK(kiln_copy(stream, a->buffer, first * 4, b->buffer, 0, count * 4));
        memcpy(&a->model[first], b->model, count * 4);
    } else if (choice < 84) {
        ASSERT_OK(kiln_fill(stream, a->buffer, first * 4, count * 4, &k, sizeof k));
        for (size_t i = first; i < first + count; i++)
            a->model[i] = k;
    } else if (choice < 89) {
        ASSERT_OK(kiln_write(stream, a->buffer, first * 4, b->model, count * 4));
        memcpy(&a->model[first], b->model, count * 4);
    } else if (choice < 96) {
        kiln_buffer *replacement = NULL;
        ASSERT_OK(kiln_buffer_empty(stream, sizeof a->model + count * 4, &replacement));
        ASSERT_OK(kiln_copy(stream, replacement, 0, a->buffer, 0, sizeof a->model));
        kiln_buffer_release(a->buffer);
        a->buffer = replacement;
    } else {
        verify(stream, a, choice == 99);
    }
}

static void run(size_t index, void *context) {
    struct world *world = context;
    uint64_t seed = index;
    for (size_t i = 0; i < world->operations / THREADS; i++) {
        const size_t a = test_random(&seed) % BUFFERS,
                     b = (a + 1 + test_random(&seed) % (BUFFERS - 1)) % BUFFERS;
        pthread_mutex_lock(&world->buffers[a < b ? a : b].lock);
        pthread_mutex_lock(&world->buffers[a < b ? b : a].lock);
        operate(world->streams[test_random(&seed) % STREAMS], &world->buffers[a],
                &world->buffers[b], &seed);
        pthread_mutex_unlock(&world->buffers[a].lock);
        pthread_mutex_unlock(&world->buffers[b].lock);
    }
}

START_TEST(random_calls_from_eight_threads_match_a_sequential_model) {
    struct world world = {.operations = test_setting("KILN_TEST_OPERATIONS", 10000)};
    for (size_t i = 0; i < STREAMS; i++)
        world.streams[i] = test_stream(test_client);
    for (size_t i = 0; i < BUFFERS; i++)
        world.buffers[i] =
            (struct shared){PTHREAD_MUTEX_INITIALIZER, test_words(test_client, COUNT, 0)};
    test_threads(THREADS, run, &world);
    for (size_t i = 0; i < BUFFERS; i++) {
        verify(test_client, &world.buffers[i], false);
        kiln_buffer_release(world.buffers[i].buffer);
    }
    for (size_t i = 0; i < STREAMS; i++)
        kiln_client_release(world.streams[i]);
}
END_TEST

void add_model_tests(TCase *tests) {
    tcase_add_test(tests, random_calls_from_eight_threads_match_a_sequential_model);
}
