/* The program behind kiln_embed_kernels(). It checks one kernel file, and writes a header whose
 * function NAME gives the file and its includes as a kiln_program_desc, and a Makefile rule that
 * lists them.
 *
 *     kiln-embed FILE.cl NAME HEADER RULE [OPTION]... [-- OPTION FOR THE CHECK ALONE]... */
#include "file.h"

#include <limits.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FORMAT_VERSION = 1, MAX_FILES = 1024 };

struct file {
    char *path, *text;
    size_t bytes;
    struct stat about;
    const struct file *includer; /* NULL for the kernel file, and for what the check reached */
};

struct bundle {
    const char *name, *header;
    char **options;
    size_t option_count;
    struct file files[MAX_FILES]; /* the kernel file comes first */
    size_t file_count;
};

static outcome add_file(struct bundle *bundle, const char *path, const struct file *includer) {
    for (size_t i = 0; i < bundle->file_count; i++)
        if (strcmp(bundle->files[i].path, path) == 0)
            return SUCCEEDED;
    struct file file = {.includer = includer};
    stat(path, &file.about);
    /* Files that include each other across folders would gain ever longer paths. */
    for (; includer; includer = includer->includer)
        if (includer->about.st_dev == file.about.st_dev &&
            includer->about.st_ino == file.about.st_ino)
            return SUCCEEDED;
    if (bundle->file_count == MAX_FILES)
        return complain(FAILED, "%s includes more than %d files", bundle->files[0].path, MAX_FILES);
    TRY(file_read(path, &file.text, &file.bytes));
    file.path = format_text("%s", path);
    bundle->files[bundle->file_count++] = file;
    return SUCCEEDED;
}

static bool join_existing(const char *folder, size_t length, const char *name,
                          char out_path[PATH_MAX]) {
    if (name[0] == '/')
        length = 0;
    while (strncmp(name, "./", 2) == 0)
        name += 1 + strspn(name + 1, "/");
    snprintf(out_path, PATH_MAX, "%.*s%s%s", (int)length, folder,
             length && folder[length - 1] != '/' ? "/" : "", name);
    struct stat about;
    return stat(out_path, &about) == 0 && S_ISREG(about.st_mode);
}

/* Searches as the compiler does: the includer's folder is first for "name", and last for <name>. */
static bool find_include(const struct bundle *bundle, const struct file *includer, const char *name,
                         bool is_quoted, char out_path[PATH_MAX]) {
    const char *slash = strrchr(includer->path, '/');
    const size_t beside = slash ? slash + 1 - includer->path : 0;
    if (is_quoted && join_existing(includer->path, beside, name, out_path))
        return true;
    for (size_t i = 0; i < bundle->option_count; i++) {
        if (strncmp(bundle->options[i], "-I", 2) != 0)
            continue;
        const char *folder = bundle->options[i] + 2;
        if (!folder[0] && i + 1 < bundle->option_count)
            folder = bundle->options[++i];
        if (join_existing(folder, strlen(folder), name, out_path))
            return true;
    }
    return join_existing(includer->path, beside, name, out_path);
}

/* The check follows one branch of each #if, and a device or an option at run time may take the
 * other. So every file that any #include line names is added too, if it exists. */
static outcome add_named_includes(struct bundle *bundle) {
    regex_t directive;
    if (regcomp(&directive, "^(\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*[\"<]([^\">]+)[\">]",
                REG_EXTENDED | REG_NEWLINE) != 0)
        return complain(FAILED, "the host is out of memory");
    outcome result = SUCCEEDED;
    for (size_t i = 0; i < bundle->file_count; i++) {
        regmatch_t match[3];
        for (const char *at = bundle->files[i].text;
             result == SUCCEEDED && regexec(&directive, at, 3, match, 0) == 0;
             at += match[0].rm_eo) {
            char name[PATH_MAX], path[PATH_MAX];
            snprintf(name, sizeof name, "%.*s", match[2].rm_eo - match[2].rm_so,
                     at + match[2].rm_so);
            if (find_include(bundle, &bundle->files[i], name, at[match[2].rm_eo] == '"', path))
                result = add_file(bundle, path, &bundle->files[i]);
        }
    }
    regfree(&directive);
    return result;
}

static outcome gather(struct bundle *bundle, const char *path, size_t checked_option_count) {
    TRY(add_file(bundle, path, NULL));
    const kiln_program_desc desc = {.source = bundle->files[0].text,
                                    .source_bytes = bundle->files[0].bytes,
                                    .path = path,
                                    .option_words = (const char *const *)bundle->options,
                                    .option_word_count = checked_option_count};
    kiln_compiled *compiled = NULL;
    TRY(check(kiln_compile(&desc, NULL, NULL, &compiled)));
    fputs(compiled->warnings, stderr);
    outcome result = SUCCEEDED;
    for (size_t i = 0; i < compiled->file_count && result == SUCCEEDED; i++)
        result = add_file(bundle, compiled->files[i], NULL);
    kiln_compiled_free(compiled);
    return result == SUCCEEDED ? add_named_includes(bundle) : result;
}

/* Numbers, since a string literal has a limit on its length and would need escapes. */
static void print_array(FILE *out, const char *kind, size_t index, const char *text, size_t bytes) {
    fprintf(out, "    static const unsigned char %s%zu[] = {", kind, index);
    for (size_t i = 0; i < bytes; i++)
        fprintf(out, "%s%u,", i % 24 ? "" : "\n        ", (unsigned char)text[i]);
    fputs("0};\n", out);
}

static void print_tables(FILE *out, const struct bundle *bundle) {
    for (size_t i = 0; i < bundle->file_count; i++) {
        const struct file *file = &bundle->files[i];
        print_array(out, "path", i, file->path, strlen(file->path));
        print_array(out, "text", i, file->text, file->bytes);
    }
    for (size_t i = 0; i < bundle->option_count; i++)
        print_array(out, "option", i, bundle->options[i], strlen(bundle->options[i]));
    fputs("    static const kiln_source_file files[] = {\n", out);
    for (size_t i = 0; i < bundle->file_count; i++)
        fprintf(out, "        {(const char *)path%zu, (const char *)text%zu, %zu},\n", i, i,
                bundle->files[i].bytes);
    fputs("    };\n    static const char *const options[] = {", out);
    for (size_t i = 0; i < bundle->option_count; i++)
        fprintf(out, "(const char *)option%zu, ", i);
    fputs("NULL};\n", out);
}

static void print_header(FILE *out, const void *context) {
    const struct bundle *bundle = context;
    const char *name = bundle->name;
    fprintf(out,
            "/* Made by kiln_embed_kernels() of Kiln %s, in format %d. Do not edit. */\n"
            "#ifndef KILN_EMBEDDED_%s\n#define KILN_EMBEDDED_%s %d\n\n"
            "#include <kiln/program.h>\n#include <string.h>\n\n"
            "// NOLINTBEGIN\nstatic inline kiln_program_desc %s(void) {\n",
            kiln_version(), FORMAT_VERSION, name, name, FORMAT_VERSION, name);
    print_tables(out, bundle);
    fprintf(out,
            "    kiln_program_desc desc;\n"
            "    memset(&desc, 0, sizeof desc);\n"
            "    desc.source = files[0].text;\n"
            "    desc.source_bytes = files[0].bytes;\n"
            "    desc.path = files[0].path;\n"
            "    desc.option_words = options;\n"
            "    desc.option_word_count = %zu;\n"
            "    desc.files = files;\n"
            "    desc.file_count = %zu;\n"
            "    return desc;\n}\n// NOLINTEND\n\n#endif\n",
            bundle->option_count, bundle->file_count);
}

static void print_make_word(FILE *out, const char *word) {
    for (; *word; word++)
        fprintf(out, "%s%c", *word == '$' ? "$" : strchr(" #", *word) ? "\\" : "", *word);
}

static void print_rule(FILE *out, const void *context) {
    const struct bundle *bundle = context;
    print_make_word(out, bundle->header);
    fputc(':', out);
    for (size_t i = 0; i < bundle->file_count; i++) {
        char absolute[PATH_MAX];
        fputc(' ', out);
        print_make_word(out, realpath(bundle->files[i].path, absolute) ? absolute
                                                                       : bundle->files[i].path);
    }
    fputc('\n', out);
}

int main(int argc, char **argv) {
    enum { SOURCE = 1, NAME, HEADER, RULE, FIRST_OPTION };
    if (argc < FIRST_OPTION)
        return complain(WRONG_USAGE, "kiln-embed is run by kiln_embed_kernels() in CMake");
    static struct bundle bundle;
    bundle.name = argv[NAME];
    bundle.header = argv[HEADER];
    bundle.options = argv + FIRST_OPTION;
    size_t count = argc - FIRST_OPTION;
    while (bundle.option_count < count && strcmp(bundle.options[bundle.option_count], "--") != 0)
        bundle.option_count++;
    if (bundle.option_count < count) {
        char **divider = bundle.options + bundle.option_count;
        memmove(divider, divider + 1, (--count - bundle.option_count) * sizeof *divider);
    }
    TRY(gather(&bundle, argv[SOURCE], count));
    TRY(file_write(argv[RULE], print_rule, &bundle));
    return file_write(argv[HEADER], print_header, &bundle);
}
