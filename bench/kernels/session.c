/* What was asked for, and the rows of times that answer it. */
#include "session.h"

#include <math.h>
#include <string.h>

bool session_wants(const struct session *session, const char *name) {
    for (const char *next = session->only; next; next = strchr(next, ',')) {
        next += *next == ',';
        if (strcspn(next, ",") == strlen(name) && strncmp(next, name, strlen(name)) == 0)
            return true;
    }
    return !session->only;
}

void session_add_row(const struct session *session, struct bench_row row, struct mean *mean) {
    row.unit = "ms";
    row.kiln = bench_scale(row.kiln, 1e3);
    row.baseline = bench_scale(row.baseline, 1e3);
    row.target = session->scale == SCALE_QUICK ? 0 : row.target;
    bench_report_row(session->report, &row);
    mean->kiln += log(row.kiln.median / 1e3);
    mean->baseline += log(row.baseline.median / 1e3);
    mean->count++;
}

void session_add_mean(const struct session *session, const char *name, struct mean mean,
                      double target) {
    if (mean.count == 0)
        return;
    const double kiln = exp(mean.kiln / (double)mean.count),
                 baseline = exp(mean.baseline / (double)mean.count);
    session_add_row(session,
                    (struct bench_row){name, "as above", .kiln = {kiln, kiln, kiln},
                                       .baseline = {baseline, baseline, baseline},
                                       .target = target},
                    &mean);
}
