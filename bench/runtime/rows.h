/* The benchmark's rows, in groups. */
#ifndef KILN_BENCH_RUNTIME_ROWS_H
#define KILN_BENCH_RUNTIME_ROWS_H

#include "bench/report.h"
#include "side.h"

#include <stdio.h>

enum { KILN, RAW, SIDES };

struct session {
    kiln_client *client;
    const struct side_api *apis[SIDES];
    struct side *sides[SIDES];
    struct bench_report *report;
    unsigned warm_ups, rounds;
    size_t shrink;                   /* divides every size and count */
    struct bench_figure pinned_rate; /* the raw API's, in GB/s, once transfers are measured */
};

/* The highest ratio that passes on each backend, or 0 for none. */
struct targets {
    double cuda, vulkan, opencl;
};

void report_row(const struct session *session, struct bench_row row, struct targets targets);

void measure_launches(struct session *session);
void measure_threads(struct session *session);
void measure_transfers(struct session *session);
void measure_allocation(struct session *session);
void measure_eviction(struct session *session);
void measure_trace(struct session *session);

/* Writes the training trace, a line an event: "SLOT BYTES" allocates, and "SLOT 0" releases. */
void print_trace(FILE *out);

/* A kernel of `source`, for kiln_kernel_release. */
kiln_kernel *build_kernel(kiln_client *client, const char *source, const char *name);

/* A linear congruential generator's upper half. */
static inline uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

#endif
