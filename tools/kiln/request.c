/* Parses the command line of `kiln run`, as far as that needs no kernel. */
#include "request.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD = 1,
    KERNEL = 256,
    GLOBAL,
    LOCAL,
    BACKEND,
    PRINT,
    SAVE,
    TIME,
    COMPARE,
    TOLERANCE,
    SEED
};

static const struct option options[] = {
    {"kernel", required_argument, NULL, KERNEL},
    {"global", required_argument, NULL, GLOBAL},
    {"local", required_argument, NULL, LOCAL},
    {"backend", required_argument, NULL, BACKEND},
    {"print", required_argument, NULL, PRINT},
    {"save", required_argument, NULL, SAVE},
    {"time", no_argument, NULL, TIME},
    {"compare", no_argument, NULL, COMPARE},
    {"tolerance", required_argument, NULL, TOLERANCE},
    {"seed", required_argument, NULL, SEED},
    {0},
};

const struct setting *settings_find(const struct settings *settings, const char *name) {
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i].name, name) == 0)
            return &settings->items[i];
    return NULL;
}

static outcome split(char *word, const char *form, struct setting *out_setting) {
    char *equals = strchr(word, '=');
    if (!equals || equals == word || !equals[1])
        return complain(WRONG_USAGE, "\"%s\" is not of the form %s", word, form);
    *equals = '\0';
    *out_setting = (struct setting){word, equals + 1};
    return SUCCEEDED;
}

/* The first word is the file, and the others are values. */
static outcome take_word(struct request *request, char *word) {
    if (!request->source.desc.path) {
        request->source.desc.path = word;
        return SUCCEEDED;
    }
    struct setting value = {0};
    TRY(split(word, "PARAM=VALUE", &value));
    if (settings_find(&request->values, word))
        return complain(WRONG_USAGE, "%s is given twice", word);
    request->values.items[request->values.count++] = value;
    return SUCCEEDED;
}

static outcome parse_sizes(const char *option, const char *text, uint64_t sizes[3],
                           uint64_t *out_dimensions) {
    const char *at = text;
    for (size_t axis = 0; axis < 3 && (at = parse_count(at, &sizes[axis])); axis++, at++) {
        *out_dimensions = axis + 1;
        if (!*at)
            return SUCCEEDED;
        if (*at != ',')
            break;
    }
    return complain(WRONG_USAGE, "%s takes one to three counts, as in %s 64,32; not \"%s\"", option,
                    option, text);
}

static outcome parse_tolerance(const char *text, double *out_tolerance) {
    char *end = NULL;
    *out_tolerance = strtod(text, &end);
    if (end == text || *end || !isfinite(*out_tolerance) || *out_tolerance < 0)
        return complain(WRONG_USAGE, "--tolerance takes a number such as 1e-4, not \"%s\"", text);
    return SUCCEEDED;
}

static outcome parse_seed(const char *text, uint64_t *out_seed) {
    const char *end = parse_count(text, out_seed);
    if (!end || *end)
        return complain(WRONG_USAGE, "--seed takes a whole number, not \"%s\"", text);
    return SUCCEEDED;
}

static outcome take_option(struct request *request, int option, char **argv,
                           uint64_t *local_dimensions) {
    kiln_grid *grid = &request->grid;
    switch (option) {
    case WORD: return take_word(request, optarg);
    case GLOBAL: return parse_sizes("--global", optarg, grid->global, &grid->dimensions);
    case LOCAL: return parse_sizes("--local", optarg, grid->local, local_dimensions);
    case SAVE:
        return split(optarg, "PARAM=FILE.npy", &request->saves.items[request->saves.count++]);
    case TOLERANCE: return parse_tolerance(optarg, &request->tolerance);
    case SEED: return parse_seed(optarg, &request->seed);
    case PRINT: request->prints.items[request->prints.count++].name = optarg; break;
    case KERNEL: request->kernel = optarg; break;
    case BACKEND: request->selector = optarg; break;
    case TIME: request->time = true; break;
    case COMPARE: request->compare = true; break;
    default: return source_take_option(&request->source, option, argv);
    }
    return SUCCEEDED;
}

outcome request_parse(struct request *request, int argc, char **argv) {
    *request = (struct request){.values.items = allocate(argc, sizeof(struct setting)),
                                .prints.items = allocate(argc, sizeof(struct setting)),
                                .saves.items = allocate(argc, sizeof(struct setting)),
                                .tolerance = -1};
    source_init(&request->source, argc);
    uint64_t local_dimensions = 0;
    for (int option; (option = getopt_long(argc, argv, "-:" SOURCE_OPTIONS, options, NULL)) != -1;)
        TRY(take_option(request, option, argv, &local_dimensions));
    for (int i = optind; i < argc; i++)
        TRY(take_word(request, argv[i]));

    kiln_grid *grid = &request->grid;
    if (request->source.desc.path && grid->dimensions == 0)
        return complain(WRONG_USAGE, "give the number of work-items, as in --global 1024");
    if (local_dimensions != 0 && local_dimensions != grid->dimensions)
        return complain(WRONG_USAGE, "--local and --global need the same number of sizes");
    if (request->tolerance >= 0 && !request->compare)
        return complain(WRONG_USAGE, "--tolerance needs --compare");
    for (size_t axis = grid->dimensions; axis < 3; axis++) {
        grid->global[axis] = 1;
        grid->local[axis] = 0;
    }
    return source_read(&request->source);
}

void request_finish(struct request *request) {
    source_finish(&request->source);
    free(request->values.items);
    free(request->prints.items);
    free(request->saves.items);
}
