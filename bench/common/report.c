/* Prints a benchmark's rows, and collects them as JSON. */
#include "bench/report.h"

#include <cJSON.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct bench_report {
    cJSON *root;
    cJSON *devices;
    cJSON *rows; /* of the last device */
};

double bench_ratio(const struct bench_row *row) {
    const char *slash = strrchr(row->unit, '/');
    const bool is_rate = slash && strcmp(slash, "/s") == 0;
    return is_rate ? row->baseline.median / row->kiln.median
                   : row->kiln.median / row->baseline.median;
}

struct bench_report *bench_report_create(void) {
    struct bench_report *report = bench_allocate(1, sizeof *report);
    report->root = cJSON_CreateObject();
    cJSON_AddNumberToObject(report->root, "version", 1);
    report->devices = cJSON_AddArrayToObject(report->root, "devices");
    return report;
}

void bench_report_device(struct bench_report *report, const kiln_device_info *device) {
    printf("\n%s: %s, driver %s\n", device->selector, device->name, device->driver);
    printf("%-34s %15s %15s %-5s %6s %11s  %s\n", "work", "Kiln  spread", "baseline  spread",
           "unit", "ratio", "target     ", "baseline");
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddItemToArray(report->devices, entry);
    cJSON_AddStringToObject(entry, "selector", device->selector);
    cJSON_AddStringToObject(entry, "backend", device->id.backend);
    cJSON_AddStringToObject(entry, "name", device->name);
    cJSON_AddStringToObject(entry, "driver", device->driver);
    report->rows = cJSON_AddArrayToObject(entry, "rows");
}

/* The spread is the distance between the quartiles, as a share of the median. */
static void add_figure(cJSON *row, const char *name, struct bench_figure figure) {
    printf(" %9.4g %4.0f%%", figure.median, 100 * (figure.high - figure.low) / figure.median);
    cJSON *entry = cJSON_AddObjectToObject(row, name);
    cJSON_AddNumberToObject(entry, "median", figure.median);
    cJSON_AddNumberToObject(entry, "low", figure.low);
    cJSON_AddNumberToObject(entry, "high", figure.high);
}

void bench_report_row(struct bench_report *report, const struct bench_row *row) {
    const double ratio = bench_ratio(row);
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddItemToArray(report->rows, entry);
    cJSON_AddStringToObject(entry, "work", row->work);
    cJSON_AddStringToObject(entry, "baseline_name", row->baseline_name);
    cJSON_AddStringToObject(entry, "unit", row->unit);
    printf("%-34s", row->work);
    add_figure(entry, "kiln", row->kiln);
    add_figure(entry, "baseline", row->baseline);
    cJSON_AddNumberToObject(entry, "ratio", ratio);
    char verdict[32] = "";
    if (row->target > 0) {
        cJSON_AddNumberToObject(entry, "target", row->target);
        snprintf(verdict, sizeof verdict, "%.2f %s", row->target,
                 ratio <= row->target ? "met" : "MISSED");
    }
    printf("  %-5s %6.3f %-11s  %s\n", row->unit, ratio, verdict, row->baseline_name);
    fflush(stdout);
}

void bench_report_finish(struct bench_report *report, const char *json_path) {
    if (json_path) {
        char *text = cJSON_Print(report->root);
        FILE *file = text ? fopen(json_path, "w") : NULL;
        if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
            bench_fail("cannot write %s: %s", json_path, strerror(errno));
        cJSON_free(text);
    }
    cJSON_Delete(report->root);
    free(report);
}
