/* Timing that is fair to every contender. A benchmark ends at its first failure. */
#ifndef KILN_BENCH_MEASURE_H
#define KILN_BENCH_MEASURE_H

#include <kiln/kiln.h>

/* Prints the message and exits with status 1. */
_Noreturn void bench_fail(const char *format, ...) KILN_PRINTF(1, 2);

#define BENCH_KILN(call)                                                                           \
    ((call) == KILN_OK ? (void)0 : bench_fail("%s: %s", #call, kiln_last_error()))

/* Zeroed memory, for free(). */
void *bench_allocate(size_t count, size_t item_bytes);

/* The value of --rounds. */
unsigned bench_parse_rounds(const char *text);

/* The monotonic clock. */
double bench_seconds(void);

/* A median, between its quartiles. */
struct bench_figure {
    double median, low, high;
};

struct bench_contender {
    /* Does the work once and returns its seconds, so it can leave out setting up and checking.
     * `is_last` marks its last run, for checks too slow to make each time. */
    double (*run)(void *context, bool is_last);
    void *context;
    struct bench_figure seconds; /* the result */
};

/* Runs the contenders in turn, `warm_ups + rounds` times. Each round another goes first. */
void bench_interleave(struct bench_contender *contenders, size_t count, unsigned warm_ups,
                      unsigned rounds);

/* `figure` times `factor`, and `amount` over `figure`. */
struct bench_figure bench_scale(struct bench_figure figure, double factor);
struct bench_figure bench_rate(double amount, struct bench_figure figure);

#endif
