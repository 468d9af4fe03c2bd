/* A benchmark's results, as a table on standard output and as JSON. */
#ifndef KILN_BENCH_REPORT_H
#define KILN_BENCH_REPORT_H

#include "bench/measure.h"

struct bench_row {
    const char *work;
    const char *baseline_name;
    const char *unit; /* of both figures; one that ends in "/s" is a rate */
    struct bench_figure kiln, baseline;
    double target; /* the highest ratio that passes, or 0 for none */
};

/* Kiln's time over the baseline's. */
double bench_ratio(const struct bench_row *row);

struct bench_report;

struct bench_report *bench_report_create(void);

/* Prints a heading. The rows that follow are of this device. */
void bench_report_device(struct bench_report *report, const kiln_device_info *device);

/* Prints the row at once, and keeps a copy. */
void bench_report_row(struct bench_report *report, const struct bench_row *row);

/* Frees the report. Unless `json_path` is NULL, first writes it there as
 * {"version": 1, "devices": [{"selector", "backend", "name", "driver", "rows": [...]}]}. */
void bench_report_finish(struct bench_report *report, const char *json_path);

#endif
