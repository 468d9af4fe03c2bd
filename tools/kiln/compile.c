/* `kiln compile`. */
#include "file.h"
#include "source.h"

#include <string.h>
#include <unistd.h>

struct request {
    struct source source;
    const char *kernel, *target, *output;
};

static outcome take_file(struct request *request, const char *path) {
    if (request->source.desc.path)
        return complain(WRONG_USAGE, "`kiln compile` takes one file, but got %s and %s",
                        request->source.desc.path, path);
    request->source.desc.path = path;
    return SUCCEEDED;
}

static outcome parse(struct request *request, int argc, char **argv) {
    enum { KERNEL = FIRST_LONG_OPTION, TARGET };
    static const struct option options[] = {{"kernel", required_argument, NULL, KERNEL},
                                            {"target", required_argument, NULL, TARGET},
                                            {"output", required_argument, NULL, 'o'},
                                            {0}};
    struct option_reader reader = {argc, argv, "-:o:" SOURCE_OPTIONS, options};
    for (int option; (option = next_option(&reader)) != NO_MORE;)
        switch (option) {
        case WORD: TRY(take_file(request, optarg)); break;
        case KERNEL: request->kernel = optarg; break;
        case TARGET: request->target = optarg; break;
        case 'o': request->output = optarg; break;
        default: TRY(source_take_option(&request->source, option, argv));
        }
    if (request->output && !request->target)
        return complain(WRONG_USAGE, "-o needs --target, such as --target cuda");
    return SUCCEEDED;
}

static void print_code(FILE *out, const void *context) {
    const kiln_compiled *compiled = context;
    fwrite(compiled->code, 1, compiled->code_bytes, out);
}

static outcome write_code(const struct request *request, const kiln_compiled *compiled) {
    if (request->output && !file_is_standard(request->output)) {
        TRY(source_protect(&request->source, "-o", request->output));
        return file_write(request->output, print_code, compiled);
    }
    if (isatty(STDOUT_FILENO) && memchr(compiled->code, '\0', compiled->code_bytes))
        return complain(WRONG_USAGE, "the code for %s is binary; write it to a file with -o",
                        request->target);
    print_code(stdout, compiled);
    return SUCCEEDED;
}

static outcome compile(struct request *request) {
    TRY(source_read(&request->source));
    kiln_compiled *compiled = NULL;
    TRY(check_usage(
        kiln_compile(&request->source.desc, request->kernel, request->target, &compiled)));
    fputs(compiled->warnings, stderr);
    const outcome result = request->target ? write_code(request, compiled) : SUCCEEDED;
    kiln_compiled_free(compiled);
    return result;
}

outcome command_compile(int argc, char **argv) {
    struct request request = {0};
    source_init(&request.source, argc);
    outcome result = parse(&request, argc, argv);
    if (result == SUCCEEDED)
        result = compile(&request);
    source_finish(&request.source);
    return result;
}
