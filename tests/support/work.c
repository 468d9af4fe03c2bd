/* The kernels and helpers of the runtime suites. */
#include "support/work.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char source[] =
    "#define I get_global_id(0)\n"
    "typedef global uint *words;\n"
    "kernel void advance(words x, uint k) { x[I] = x[I] * 3 + k; }\n"
    "kernel void blend(words to, words from, uint k) { to[I] += from[I] * 3 + k; }\n"
    "kernel void spin(words x, uint rounds) {\n"
    "    uint bits = 1;\n"
    "    for (uint i = 0; i < rounds; i++) { bits ^= bits << 13; bits ^= bits >> 17; bits ^= bits "
    "<< 5; }\n"
    "    x[I] += bits != 0;\n"
    "}\n"
    "kernel void six(words a, words b, words c, words d, words e, words f) {\n"
    "    a[I] += b[I] + c[I] + d[I] + e[I] + f[I];\n"
    "}\n";

struct work test_work(kiln_client *client) {
    return (struct work){test_kernel(client, source, "advance"),
                         test_kernel(client, source, "blend"), test_kernel(client, source, "spin"),
                         test_kernel(client, source, "six")};
}

void test_work_release(struct work work) {
    kiln_kernel_release(work.step);
    kiln_kernel_release(work.mix);
    kiln_kernel_release(work.spin);
    kiln_kernel_release(work.six);
}

kiln_client *test_stream(kiln_client *client) {
    kiln_client *stream = NULL;
    ASSERT_OK(kiln_client_new_stream(client, &stream));
    return stream;
}

kiln_buffer *test_words(kiln_client *client, size_t count, uint32_t value) {
    kiln_buffer *buffer = NULL;
    ASSERT_OK(kiln_buffer_empty(client, count * sizeof value, &buffer));
    ASSERT_OK(kiln_fill(client, buffer, 0, count * sizeof value, &value, sizeof value));
    return buffer;
}

uint32_t test_word(kiln_client *client, kiln_buffer *buffer, size_t index) {
    uint32_t word = 0;
    ASSERT_OK(kiln_read(client, buffer, index * sizeof word, &word, sizeof word));
    return word;
}

void test_expect_words(kiln_client *client, kiln_buffer *buffer, uint32_t value) {
    const size_t bytes = kiln_buffer_size(buffer);
    uint32_t *words = malloc(bytes);
    ASSERT_OK(kiln_read(client, buffer, 0, words, bytes));
    for (size_t i = 0; i < bytes / sizeof value; i++)
        if (words[i] != value)
            ck_abort_msg("word %zu is %u, not %u", i, words[i], value);
    free(words);
}

kiln_memory_stats test_stats(kiln_client *client) {
    kiln_memory_stats stats;
    ASSERT_OK(kiln_memory_usage(client, &stats));
    return stats;
}

struct start {
    pthread_t thread;
    size_t index;
    void (*run)(size_t index, void *context);
    void *context;
};

static void *start_thread(void *argument) {
    const struct start *start = argument;
    start->run(start->index, start->context);
    return NULL;
}

void test_threads(size_t count, void (*run)(size_t index, void *context), void *context) {
    struct start starts[64];
    for (size_t i = 0; i < count; i++) {
        starts[i] = (struct start){.index = i, .run = run, .context = context};
        if (pthread_create(&starts[i].thread, NULL, start_thread, &starts[i]) != 0)
            ck_abort_msg("cannot start a thread");
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(starts[i].thread, NULL);
}

size_t test_setting(const char *name, size_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

size_t test_resident_bytes(void) {
    size_t total = 0, resident = 0;
    FILE *file = fopen("/proc/self/statm", "re");
    ck_assert(file && fscanf(file, "%zu %zu", &total, &resident) == 2);
    fclose(file);
    return resident * (size_t)getpagesize();
}
