/* SGEMM through kiln_tune_launch, with one candidate for each shape of tile, against cuBLAS. */
#include "session.h"

#include <math.h>
#include <stdio.h>

enum { REPEATS = 3 };

static const struct sgemm_shape shapes[] = {
    {128, 128, 8, 8, 8},   {128, 128, 16, 8, 8}, {128, 128, 8, 16, 8}, {128, 128, 16, 16, 8},
    {128, 128, 16, 8, 16}, {128, 256, 8, 8, 16}, {64, 128, 16, 8, 8},
};
enum { SHAPE_COUNT = sizeof shapes / sizeof *shapes };

/* The jobs share their buffers. */
struct tuning {
    kiln_client *client;
    struct workload workloads[SHAPE_COUNT];
    struct job jobs[SHAPE_COUNT];
    kiln_arg arguments[SHAPE_COUNT][MAX_ARGUMENTS];
    kiln_candidate candidates[SHAPE_COUNT];
    size_t winner;
};

/* The first call tunes. */
static double run_winner(struct tuning *tuning, unsigned repeats) {
    const double start = bench_seconds();
    for (unsigned i = 0; i < repeats; i++)
        BENCH_KILN(kiln_tune_launch(tuning->client, "sgemm", tuning->candidates, SHAPE_COUNT, NULL,
                                    NULL, &tuning->winner));
    BENCH_KILN(kiln_sync(tuning->client));
    return (bench_seconds() - start) / repeats;
}

/* In each, the first run takes the GPU over from the other's context. */
static double time_kiln(void *tuning, bool is_last) {
    (void)is_last;
    run_winner(tuning, 1);
    return run_winner(tuning, REPEATS);
}

static double time_baseline(void *job, bool is_last) {
    (void)is_last;
    job_run(job, 1);
    return job_run(job, REPEATS);
}

static void measure_device(struct session *session, kiln_client *client, struct job *baseline) {
    const struct runner runner = runner_kiln(client, KILN_CHECKS_OFF);
    struct job job = job_start(&runner, baseline->workload);
    struct tuning tuning = {.client = client};
    for (size_t i = 0; i < SHAPE_COUNT; i++) {
        tuning.workloads[i] = *job.workload;
        suite_shape_sgemm(&tuning.workloads[i], shapes[i]);
        tuning.jobs[i] = job;
        tuning.jobs[i].workload = &tuning.workloads[i];
        runner.api->build(&tuning.jobs[i]);
        tuning.candidates[i] = runner_kiln_launch(&tuning.jobs[i], 0, tuning.arguments[i]);
    }
    struct bench_contender contenders[] = {{time_kiln, &tuning}, {time_baseline, baseline}};
    bench_interleave(contenders, 2, 1, session->rounds);
    session->has_wrong_results |= !job_check(&job);

    const struct sgemm_shape shape = shapes[tuning.winner];
    const double operations = 2e-12 * pow((double)job.workload->size, 3);
    char name[64];
    snprintf(name, sizeof name, "sgemm %ux%ux%u, %ux%u an item", shape.tile_m, shape.tile_n,
             shape.tile_k, shape.item_m, shape.item_n);
    bench_report_device(session->report, kiln_client_device(client));
    bench_report_row(session->report,
                     &(struct bench_row){name, "cuBLAS", "TFLOP/s",
                                         bench_rate(operations, contenders[0].seconds),
                                         bench_rate(operations, contenders[1].seconds),
                                         session->scale == SCALE_GPU ? 1 / 0.80 : 0});
    for (size_t i = 0; i < SHAPE_COUNT; i++)
        runner.api->unbuild(&tuning.jobs[i]);
    job_finish(&job);
}

void measure_tuned_sgemm(struct session *session) {
    const struct runner cublas = runner_cublas(kiln_client_device(session->clients[0]));
    if (!cublas.api)
        return;
    struct workload workload = {.name = "sgemm"};
    suite_create_sgemm(&workload, session->scale);
    struct job baseline = job_start(&cublas, &workload);
    for (size_t i = 0; i < session->device_count; i++)
        measure_device(session, session->clients[i], &baseline);
    session->has_wrong_results |= !job_check(&baseline);
    job_finish(&baseline);
    workload_finish(&workload);
}
