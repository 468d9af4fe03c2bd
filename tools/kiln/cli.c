/* Messages, memory and small conversions for the commands. */
#include "cli.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

outcome complain(outcome result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    vwarnx(format, arguments);
    va_end(arguments);
    return result;
}

outcome check(kiln_status status) {
    if (status == KILN_OK)
        return SUCCEEDED;
    if (status != KILN_ERROR_COMPILE && status != KILN_ERROR_OUT_OF_BOUNDS)
        return complain(FAILED, "%s", kiln_last_error());
    /* These start with FILE:LINE:COLUMN, which editors look for at the start of a line. */
    const char *message = kiln_last_error();
    const size_t length = strlen(message);
    fflush(stdout);
    fprintf(stderr, "%s%s", message, length && message[length - 1] == '\n' ? "" : "\n");
    return FAILED;
}

outcome check_usage(kiln_status status) {
    if (status == KILN_ERROR_INVALID_ARGUMENT)
        return complain(WRONG_USAGE, "%s", kiln_last_error());
    return check(status);
}

int next_option(struct option_reader *reader) {
    const int option = reader->past_options ? -1
                                            : getopt_long(reader->argc, reader->argv,
                                                          reader->letters, reader->options, NULL);
    if (option != -1)
        return option;
    reader->past_options = true;
    optarg = optind < reader->argc ? reader->argv[optind++] : NULL;
    return optarg ? WORD : NO_MORE;
}

outcome bad_option(int option, char **argv) {
    const char letter[] = {'-', (char)optopt, '\0'};
    const char *word = argv[optind - 1];
    if (option == ':')
        return complain(WRONG_USAGE, "%s needs a value; see `kiln %s --help`", word, argv[0]);
    if (option == '?' && optopt > ' ' && optopt <= '~' && strncmp(word, "--", 2) != 0)
        word = letter;
    return complain(WRONG_USAGE, "`kiln %s` does not take \"%s\"; see `kiln %s --help`", argv[0],
                    word, argv[0]);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        exit(complain(FAILED, "the host has no memory for %zu items of %zu bytes", count, size));
    return memory;
}

char *format_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        exit(complain(FAILED, "the host is out of memory"));
    return text;
}

const char *parse_count(const char *text, uint64_t *out_count) {
    text += strspn(text, " ");
    if (*text < '0' || *text > '9')
        return NULL;
    char *end = NULL;
    errno = 0;
    *out_count = strtoull(text, &end, 10);
    return errno ? NULL : end + strspn(end, " ");
}

void print_bytes(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    printf("%.*f %s", unit && amount < 100 ? 1 : 0, amount, units[unit]);
}
