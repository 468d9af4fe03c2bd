/* `kiln compile`. */
#include "source.h"

#include <getopt.h>
#include <string.h>
#include <sys/stat.h>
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
    enum { WORD = 1, KERNEL = 256, TARGET };
    static const struct option options[] = {{"kernel", required_argument, NULL, KERNEL},
                                            {"target", required_argument, NULL, TARGET},
                                            {"output", required_argument, NULL, 'o'},
                                            {0}};
    for (int option;
         (option = getopt_long(argc, argv, "-:o:" SOURCE_OPTIONS, options, NULL)) != -1;)
        switch (option) {
        case WORD: TRY(take_file(request, optarg)); break;
        case KERNEL: request->kernel = optarg; break;
        case TARGET: request->target = optarg; break;
        case 'o': request->output = optarg; break;
        default: TRY(source_take_option(&request->source, option, argv));
        }
    for (int i = optind; i < argc; i++)
        TRY(take_file(request, argv[i]));
    if (request->output && !request->target)
        return complain(WRONG_USAGE, "-o needs --target, such as --target cuda");
    return SUCCEEDED;
}

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static outcome write_code(const struct request *request, const kiln_compiled *compiled) {
    const char *output = request->output;
    if (output && strcmp(output, "-") != 0) {
        bool is_input = same_file(output, request->source.desc.path);
        for (size_t i = 0; i < compiled->file_count; i++)
            is_input = is_input || same_file(output, compiled->files[i]);
        if (is_input)
            return complain(WRONG_USAGE, "-o %s would overwrite the source", output);
        return write_file(output, "", 0, compiled->code, compiled->code_bytes);
    }
    if (isatty(STDOUT_FILENO) && memchr(compiled->code, '\0', compiled->code_bytes))
        return complain(WRONG_USAGE, "the code for %s is binary; write it to a file with -o",
                        request->target);
    fwrite(compiled->code, 1, compiled->code_bytes, stdout);
    return SUCCEEDED;
}

static outcome compile(struct request *request) {
    TRY(source_read(&request->source));
    kiln_compiled *compiled = NULL;
    const kiln_status status =
        kiln_compile(&request->source.desc, request->kernel, request->target, &compiled);
    if (status == KILN_ERROR_INVALID_ARGUMENT) /* an option or the target */
        return complain(WRONG_USAGE, "%s", kiln_last_error());
    TRY(check(status));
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
