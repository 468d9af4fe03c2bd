/* kiln-service: several threads, each on its own stream, draw from the library in noise.c. They
 * share one generator, so no number may come twice. */
#include "../example.h"
#include "noise.h"

#include <pthread.h>

enum { THREADS = 4, DRAWS = 8, NUMBERS = 1024, TOTAL = THREADS * DRAWS * NUMBERS };

static void *draw(void *out_numbers) {
    kiln_client *gpu, *stream;
    kiln_buffer *buffer;
    const size_t bytes = NUMBERS * sizeof(uint32_t);
    check(kiln_client_open(NULL, &gpu));
    check(kiln_client_new_stream(gpu, &stream));
    check(kiln_buffer_empty(stream, bytes, &buffer));
    for (int i = 0; i < DRAWS; i++) {
        check(noise_fill(stream, buffer));
        check(kiln_read(stream, buffer, 0, (char *)out_numbers + i * bytes, bytes));
    }
    kiln_buffer_release(buffer);
    kiln_client_release(stream);
    kiln_client_release(gpu);
    return NULL;
}

static int compare(const void *a, const void *b) {
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

int main(void) {
    static uint32_t numbers[TOTAL];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, draw, &numbers[i * DRAWS * NUMBERS]) == 0,
                "cannot start a thread");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    qsort(numbers, TOTAL, sizeof *numbers, compare);
    for (int i = 1; i < TOTAL; i++)
        require(numbers[i] != numbers[i - 1], "a number came twice");
    printf("%d threads drew %d numbers, all different\n", THREADS, TOTAL);
    return 0;
}
