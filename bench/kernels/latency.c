/* The time from source to a first result, with the device open and the compilers loaded. */
#include "session.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double cold_target = 0.5, warm_target_ms = 2;

static double run_from_source(void *context, bool is_last) {
    (void)is_last;
    struct job *job = context;
    const double start = bench_seconds();
    job->runner->api->build(job);
    job_run(job, 1);
    const double seconds = bench_seconds() - start;
    job->runner->api->unbuild(job);
    return seconds;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* The first run fills the cache. */
static void run_cached(const struct session *session, struct bench_contender *contender) {
    char folder[] = "/tmp/kiln-bench-XXXXXX";
    if (!mkdtemp(folder))
        bench_fail("cannot make %s: %s", folder, strerror(errno));
    BENCH_KILN(kiln_configure("KILN_CACHE_DIR", folder));
    bench_interleave(contender, 1, 1, session->rounds);
    BENCH_KILN(kiln_configure("KILN_CACHE_DIR", "off"));
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void measure_entry(struct session *session, kiln_client *client,
                          const struct suite_entry *entry, struct mean *mean) {
    const struct runner kiln = runner_kiln(client, KILN_CHECKS_DEFAULT);
    struct workload workload = {0};
    entry->create(&workload, SCALE_QUICK);
    struct job jobs[] = {job_start(&kiln, &workload), job_start(&session->nvrtc, &workload)};
    struct bench_contender cold[] = {{run_from_source, &jobs[0]}, {run_from_source, &jobs[1]}};
    struct bench_contender warm = cold[0];
    snprintf(workload.name, sizeof workload.name, "%s", entry->name);
    bench_interleave(cold, 2, 1, session->rounds);
    run_cached(session, &warm);

    char name[96];
    snprintf(name, sizeof name, "compile %s", entry->name);
    session_add_row(session,
                    (struct bench_row){name, "NVRTC", .kiln = cold[0].seconds,
                                       .baseline = cold[1].seconds, .target = cold_target},
                    mean);
    snprintf(name, sizeof name, "compile %s, cached", entry->name);
    const double allowed = warm_target_ms * workload.step_count;
    bench_report_row(session->report, &(struct bench_row){name,
                                                          "2 ms a launch",
                                                          "ms",
                                                          bench_scale(warm.seconds, 1e3),
                                                          {allowed, allowed, allowed},
                                                          1});
    for (size_t i = 0; i < 2; i++) {
        session->has_wrong_results |= !job_check(&jobs[i]);
        job_finish(&jobs[i]);
    }
    workload_finish(&workload);
}

void measure_compiling(struct session *session) {
    for (size_t i = 0; i < session->device_count && session->nvrtc.api; i++) {
        const kiln_device_info *device = kiln_client_device(session->clients[i]);
        if (strcmp(device->id.backend, "cuda") != 0)
            continue;
        bench_report_device(session->report, device);
        struct mean mean = {0};
        for (size_t n = 0; n < suite_count; n++)
            measure_entry(session, session->clients[i], &suite[n], &mean);
        session_add_mean(session, "compile, geometric mean", mean, cold_target);
    }
}
