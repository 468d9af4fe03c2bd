/* Runs random cases on Kiln's backends, with checks and without, and compares every word that they
 * leave with what an OpenCL driver makes of the same source. */
#include "driver.h"

#include "support/test.h"

#include <argp.h>
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_CLIENTS = 8 };

struct options {
    uint64_t seed, count, pack;
    bool prints;
    const char *file, *library, *reference;
    const char *selectors[MAX_CLIENTS];
    int client_count;
};

struct session {
    struct driver *driver; /* or else: */
    kiln_client *reference;
    kiln_client *clients[MAX_CLIENTS];
    int client_count;
    struct memory start, expected, got;
    uint64_t differences, failures;
};

static uint64_t number(struct argp_state *state, const char *text, uint64_t low, uint64_t high) {
    char *end = NULL;
    const uint64_t value = strtoull(text, &end, 10);
    if (end == text || *end || value < low || value > high)
        argp_error(state, "\"%s\" is no number from %" PRIu64 " to %" PRIu64, text, low, high);
    return value;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case 's': options->seed = number(state, text, 0, INT64_MAX); break;
    case 'n': options->count = number(state, text, 1, INT64_MAX); break;
    case 'k': options->pack = number(state, text, 1, MAX_CASES); break;
    case 'p': options->prints = true; break;
    case 'd': options->library = text; break;
    case 'r': options->reference = text; break;
    case 'f': options->file = text; break;
    case ARGP_KEY_ARG:
        if (options->client_count == MAX_CLIENTS)
            argp_error(state, "more than %d selectors", MAX_CLIENTS);
        options->selectors[options->client_count++] = text;
        break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static struct options parse_options(int argc, char **argv) {
    static const struct argp_option known[] = {
        {"seed", 's', "N", 0, "The first case's seed (1); each further case takes the next"},
        {"count", 'n', "N", 0, "How many cases (100)"},
        {"pack", 'k', "N", 0, "How many cases share one kernel (10)"},
        {"driver", 'd', "LIBRARY", 0, "The OpenCL library to compare with (libOpenCL.so.1)"},
        {"reference", 'r', "SELECTOR", 0, "Compare with this device of Kiln's, not with a driver"},
        {"print", 'p', NULL, 0, "Print the source and run nothing"},
        {"file", 'f', "FILE", 0, "Run this source instead, such as a printed one cut down"},
        {0}};
    static const struct argp parser = {known, parse_option, "[SELECTOR...]",
                                       "Compares Kiln with an OpenCL driver on random kernels."};
    struct options options = {.seed = 1, .count = 100, .pack = 10, .library = "libOpenCL.so.1"};
    argp_err_exit_status = 2;
    argp_parse(&parser, argc, argv, 0, NULL, &options);
    options.client_count += options.client_count == 0; /* with NULL, for KILN_BACKEND */
    return options;
}

static kiln_status launch(kiln_client *client, kiln_kernel *kernel, kiln_checks checks,
                          struct memory *memory) {
    const kiln_grid grid =
        kiln_grid2(GROUPS * GROUP_WIDTH, GROUP_HEIGHT, GROUP_WIDTH, GROUP_HEIGHT);
    const kiln_arg words = kiln_local(GROUP_ITEMS * LOCAL_WORDS * sizeof(uint32_t));
    kiln_buffer *buffers[4] = {0};
    kiln_status status = KILN_OK;
    for (int i = 0; i < 4 && status == KILN_OK; i++)
        status =
            kiln_buffer_create(client, i < 2 ? memory->in : memory->outputs[i - 2],
                               i < 2 ? sizeof memory->in : sizeof memory->outputs[0], &buffers[i]);
    if (status == KILN_OK)
        status = kiln_launch_with(
            client, kernel, grid,
            KILN_ARGS(buffers[0], buffers[1], buffers[2], buffers[3], words, (int)INPUT_WORDS),
            &(kiln_launch_options){.checks = checks});
    for (int i = 0; i < 2 && status == KILN_OK; i++)
        status =
            kiln_read(client, buffers[2 + i], 0, memory->outputs[i], sizeof memory->outputs[i]);
    for (int i = 0; i < 4; i++)
        kiln_buffer_release(buffers[i]);
    return status;
}

static kiln_status run_on_kiln(kiln_client *client, const char *source, kiln_checks checks,
                               struct memory *memory) {
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    kiln_status status = kiln_program_create(client, source, "-w", &program);
    if (status == KILN_OK)
        status = kiln_program_kernel(program, "run", &kernel);
    if (status == KILN_OK)
        status = launch(client, kernel, checks, memory);
    kiln_kernel_release(kernel);
    kiln_program_release(program);
    return status;
}

/* Reports the first difference in each case. */
static void compare(struct session *session, uint64_t seed, const char *where) {
    for (int index = 0; index < MAX_CASES; index++)
        for (int i = 0; i < 2 * CASE_WORDS; i++) {
            const int output = i / CASE_WORDS, word = i % CASE_WORDS,
                      at = index * CASE_WORDS + word;
            const uint32_t got = session->got.outputs[output][at];
            const uint32_t expected = session->expected.outputs[output][at];
            if (got == expected)
                continue;
            printf("seed %" PRIu64
                   " differs on %s: word %d of item %d in output %d is %08x, not %08x\n",
                   seed + index, where, word % ITEM_WORDS, word / ITEM_WORDS, output, got,
                   expected);
            session->differences++;
            break;
        }
}

static void run_kernel(struct session *session, const char *source, uint64_t seed) {
    session->expected = session->start;
    if (session->driver ? !driver_run(session->driver, source, &session->expected)
                        : run_on_kiln(session->reference, source, KILN_CHECKS_REPORT,
                                      &session->expected) != KILN_OK)
        errx(1, "the reference failed on the kernel from seed %" PRIu64 ". %s", seed,
             kiln_last_error());
    for (int i = 0; i < 2 * session->client_count; i++) {
        kiln_client *client = session->clients[i / 2];
        char where[64];
        snprintf(where, sizeof where, "%s, checks %s", kiln_client_device(client)->selector,
                 i % 2 ? "off" : "on");
        session->got = session->start;
        if (run_on_kiln(client, source, i % 2 ? KILN_CHECKS_OFF : KILN_CHECKS_REPORT,
                        &session->got) == KILN_OK) {
            compare(session, seed, where);
            continue;
        }
        printf("the kernel from seed %" PRIu64 " failed on %s: %.600s\n", seed, where,
               kiln_last_error());
        kiln_clear_error(client);
        session->failures++;
    }
}

/* Every case starts from the same words, wherever it stands in its kernel. A quarter are small. */
static void fill(struct memory *memory) {
    uint64_t state = 0;
    for (int i = 0; i < INPUT_WORDS; i++) {
        const uint64_t bits = test_random(&state);
        memory->in[i] = (uint32_t)(bits >> 62 ? bits : bits % 12 - 3);
    }
    for (int i = 0; i < MAX_CASES * CASE_WORDS; i++)
        for (int output = 0; output < 2; output++)
            memory->outputs[output][i] =
                memory->in[(i % CASE_WORDS * 7 + output) % (INPUT_WORDS - 3)];
}

static kiln_client *open_client(const char *role, const char *selector) {
    kiln_client *client = NULL;
    const kiln_status status = kiln_client_open(selector, &client);
    if (status != KILN_OK)
        errx(status == KILN_ERROR_UNAVAILABLE ? TEST_SKIPPED : 1, "%s", kiln_last_error());
    const kiln_device_info *device = kiln_client_device(client);
    printf("%s %s (%s)\n", role, device->selector, device->name);
    return client;
}

static void open_session(struct session *session, const struct options *options) {
    session->client_count = options->client_count;
    for (int i = 0; i < options->client_count; i++)
        session->clients[i] = open_client("on", options->selectors[i]);
    fill(&session->start);
    if (options->reference) {
        session->reference = open_client("against", options->reference);
        return;
    }
    session->driver = driver_open(options->library);
    if (!session->driver)
        errx(TEST_SKIPPED, "%s gives no device to compare with", options->library);
    printf("against the driver for %s\n", driver_name(session->driver));
}

static char *read_text(const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    if (!file || getdelim(&text, &(size_t){0}, '\0', file) < 0)
        err(1, "%s", path);
    fclose(file);
    return text;
}

int main(int argc, char **argv) {
    static struct session session;
    const struct options options = parse_options(argc, argv);
    const uint64_t count = options.file ? 1 : options.count;
    setlinebuf(stdout);
    if (!options.prints)
        open_session(&session, &options);
    for (uint64_t done = 0; done < count; done += options.pack) {
        const uint64_t seed = options.seed + done, left = count - done;
        char *source = options.file
                           ? read_text(options.file)
                           : write_cases(seed, (int)(left < options.pack ? left : options.pack));
        if (options.prints)
            fputs(source, stdout);
        else
            run_kernel(&session, source, seed);
        free(source);
    }
    if (options.prints)
        return 0;
    printf("%" PRIu64 " cases from seed %" PRIu64 ": %" PRIu64 " differences, %" PRIu64
           " failures\n",
           count, options.seed, session.differences, session.failures);
    for (int i = 0; i < session.client_count; i++)
        kiln_client_release(session.clients[i]);
    kiln_client_release(session.reference);
    if (session.driver)
        driver_close(session.driver);
    return session.differences || session.failures;
}
