/* Clocks, rounds and figures for the benchmarks. */
#include "bench/measure.h"

#include <kiln/kit/support.h>
#include <stdarg.h>
#include <stdlib.h>

void bench_fail(const char *format, ...) {
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs("\n", stderr);
    exit(1);
}

void *bench_allocate(size_t count, size_t item_bytes) {
    void *memory = calloc(count ? count : 1, item_bytes);
    if (!memory)
        bench_fail("the host is out of memory");
    return memory;
}

double bench_seconds(void) { return (double)kiln_kit_now_ns() * 1e-9; }

static int compare_numbers(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

void bench_interleave(struct bench_contender *contenders, size_t count, unsigned warm_ups,
                      unsigned rounds) {
    const unsigned runs = warm_ups + rounds;
    double *samples = bench_allocate(count * runs, sizeof *samples);
    for (unsigned run = 0; run < runs; run++) {
        for (size_t turn = 0; turn < count; turn++) {
            const size_t i = (run + turn) % count;
            samples[i * runs + run] = contenders[i].run(contenders[i].context, run + 1 == runs);
        }
    }
    for (size_t i = 0; i < count; i++) {
        double *sorted = &samples[i * runs + warm_ups];
        qsort(sorted, rounds, sizeof *sorted, compare_numbers);
        contenders[i].seconds = (struct bench_figure){
            .median = (sorted[(rounds - 1) / 2] + sorted[rounds / 2]) / 2,
            .low = sorted[rounds / 4],
            .high = sorted[rounds - 1 - rounds / 4],
        };
    }
    free(samples);
}

struct bench_figure bench_scale(struct bench_figure figure, double factor) {
    return (struct bench_figure){figure.median * factor, figure.low * factor, figure.high * factor};
}

struct bench_figure bench_rate(double amount, struct bench_figure figure) {
    return (struct bench_figure){amount / figure.median, amount / figure.high, amount / figure.low};
}

unsigned bench_parse_rounds(const char *text) {
    char *end = NULL;
    const long rounds = strtol(text, &end, 10);
    if (*end || rounds < 1 || rounds > 1000)
        bench_fail("rounds go from 1 to 1000, not \"%s\"", text);
    return (unsigned)rounds;
}
