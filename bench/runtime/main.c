/* Measures Kiln's launches, transfers and allocations against the raw API under each backend. */
#include "rows.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: kiln-bench-runtime [OPTION]... [SELECTOR]...\n"
    "Compares Kiln with the raw API on each device; by default cuda, vulkan and opencl.\n"
    "  --json FILE    also write the results there\n"
    "  --only GROUPS  of launches,threads,transfers,allocation,eviction,trace\n"
    "  --rounds N     timed rounds a row (5)\n"
    "  --quick        small sizes and one round: checks the results, but times nothing well\n"
    "  --print-trace  print the training trace and stop\n";

static const struct side_api *const baselines[] = {
    &cuda_side,
    &vulkan_side,
    &opencl_side,
};
enum { BASELINE_COUNT = sizeof baselines / sizeof *baselines };

static const struct {
    const char *name;
    void (*measure)(struct session *session);
} groups[] = {
    {"launches", measure_launches},   {"threads", measure_threads},
    {"transfers", measure_transfers}, {"allocation", measure_allocation},
    {"eviction", measure_eviction},   {"trace", measure_trace},
};
enum { GROUP_COUNT = sizeof groups / sizeof *groups };

static _Noreturn void refuse(const char *what, const char *text) {
    fprintf(stderr, "%s \"%s\"\n%s", what, text, usage);
    exit(2);
}

void report_row(const struct session *session, struct bench_row row, struct targets targets) {
    const char *backend = session->apis[RAW]->backend;
    if (session->shrink == 1)
        row.target = strcmp(backend, "cuda") == 0     ? targets.cuda
                     : strcmp(backend, "vulkan") == 0 ? targets.vulkan
                                                      : targets.opencl;
    bench_report_row(session->report, &row);
}

kiln_kernel *build_kernel(kiln_client *client, const char *source, const char *name) {
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    BENCH_KILN(kiln_program_create(client, source, NULL, &program));
    BENCH_KILN(kiln_program_kernel(program, name, &kernel));
    kiln_program_release(program);
    return kernel;
}

static void measure_device(struct session session, unsigned chosen_groups) {
    const kiln_device_info *device = kiln_client_device(session.client);
    session.apis[KILN] = &kiln_side;
    for (size_t i = 0; i < BASELINE_COUNT; i++)
        if (strcmp(baselines[i]->backend, device->id.backend) == 0)
            session.apis[RAW] = baselines[i];
    if (!session.apis[RAW])
        bench_fail("there is no raw API to compare %s with", device->selector);
    bench_report_device(session.report, device);
    for (int side = 0; side < SIDES; side++)
        session.sides[side] = session.apis[side]->open(device);
    for (size_t i = 0; i < GROUP_COUNT; i++)
        if (chosen_groups >> i & 1)
            groups[i].measure(&session);
    for (int side = 0; side < SIDES; side++)
        session.apis[side]->close(session.sides[side]);
    BENCH_KILN(kiln_memory_cleanup(session.client));
    kiln_client_release(session.client);
}

static unsigned parse_groups(char *list) {
    unsigned chosen = 0;
    for (const char *name = strsep(&list, ","); name; name = strsep(&list, ",")) {
        size_t i = 0;
        while (i < GROUP_COUNT && strcmp(groups[i].name, name) != 0)
            i++;
        if (i == GROUP_COUNT)
            refuse("there is no group", name);
        chosen |= 1U << i;
    }
    return chosen;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"json", required_argument, NULL, 'j'},
        {"only", required_argument, NULL, 'o'},
        {"rounds", required_argument, NULL, 'r'},
        {"quick", no_argument, NULL, 'q'},
        {"print-trace", no_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct session session = {.warm_ups = 2, .rounds = 5, .shrink = 1};
    const char *json_path = NULL;
    unsigned chosen_groups = ~0U;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'j': json_path = optarg; break;
        case 'o': chosen_groups = parse_groups(optarg); break;
        case 'r': session.rounds = bench_parse_rounds(optarg); break;
        case 'q': session = (struct session){.rounds = 1, .shrink = 64}; break;
        case 't': print_trace(stdout); return 0;
        case 'h': fputs(usage, stdout); return 0;
        default: fputs(usage, stderr); return 2;
        }
    }
    session.report = bench_report_create();
    size_t measured = 0;
    const size_t named = (size_t)(argc - optind);
    for (size_t i = 0; i < (named ? named : BASELINE_COUNT); i++) {
        const char *selector = named ? argv[optind + i] : baselines[i]->backend;
        const kiln_status status = kiln_client_open(selector, &session.client);
        if (status == KILN_OK) {
            measure_device(session, chosen_groups);
            measured++;
        } else if (named || status != KILN_ERROR_UNAVAILABLE) {
            bench_fail("%s", kiln_last_error());
        } else {
            fprintf(stderr, "%s\n", kiln_last_error());
        }
    }
    bench_report_finish(session.report, json_path);
    return measured ? 0 : 1;
}
