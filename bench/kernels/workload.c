/* A workload's buffers, and the check of its results. */
#include "workload.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void *workload_buffer(struct workload *workload, size_t words) {
    if (workload->buffer_count == MAX_BUFFERS)
        bench_fail("%s has more than %d buffers", workload->name, MAX_BUFFERS);
    struct buffer *buffer = &workload->buffers[workload->buffer_count++];
    *buffer = (struct buffer){.data = bench_allocate(words, 4), .bytes = words * 4};
    return buffer->data;
}

float *workload_random(struct workload *workload, size_t words, float low, float high) {
    float *data = workload_buffer(workload, words);
    uint64_t state = workload->buffer_count;
    for (size_t i = 0; i < words; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        data[i] = low + (high - low) * 0x1p-24F * (float)(state >> 40);
    }
    return data;
}

void *workload_expect(struct workload *workload, size_t stride) {
    struct buffer *buffer = &workload->buffers[workload->buffer_count - 1];
    buffer->stride = stride;
    return buffer->expected = bench_allocate(buffer->bytes, 1);
}

bool workload_check(const struct workload *workload, uint32_t buffer, const void *found,
                    const char *runner) {
    const struct buffer *known = &workload->buffers[buffer];
    const float *expected = known->expected, *floats = found;
    const size_t words = known->bytes / 4;
    double largest = 0;
    for (size_t i = 0; i < words && workload->tolerance > 0; i += known->stride)
        if (isfinite(expected[i]) && fabsf(expected[i]) > largest)
            largest = fabsf(expected[i]);
    size_t checked = 0, wrong = 0;
    for (size_t i = 0; i < words; i += known->stride, checked++) {
        const bool is_near = workload->tolerance > 0 &&
                             ((isnan(floats[i]) && isnan(expected[i])) ||
                              fabsf(floats[i] - expected[i]) <= workload->tolerance * largest);
        wrong += !is_near && ((const uint32_t *)found)[i] != ((const uint32_t *)known->expected)[i];
    }
    if ((double)wrong <= workload->may_differ * (double)checked)
        return true;
    fprintf(stderr, "%s on %s: %zu of %zu values in buffer %u are wrong\n", workload->name, runner,
            wrong, checked, buffer);
    return false;
}

void workload_finish(struct workload *workload) {
    for (uint32_t i = 0; i < workload->buffer_count; i++) {
        free(workload->buffers[i].data);
        free(workload->buffers[i].expected);
    }
}
