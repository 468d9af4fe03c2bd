/* Messages, files and small conversions for the commands. */
#include "cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

outcome complain(outcome result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("kiln: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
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

outcome check_selector(kiln_status status, const char *selector) {
    if (selector && status == KILN_ERROR_INVALID_ARGUMENT)
        return complain(WRONG_USAGE, "%s", kiln_last_error());
    return check(status);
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

const char *parse_count(const char *text, uint64_t *out_count) {
    text += strspn(text, " ");
    if (*text < '0' || *text > '9')
        return NULL;
    char *end = NULL;
    errno = 0;
    *out_count = strtoull(text, &end, 10);
    return errno ? NULL : end + strspn(end, " ");
}

outcome read_file(const char *path, char **out_contents, size_t *out_bytes) {
    *out_contents = NULL;
    FILE *file = fopen(path, "rb");
    if (!file)
        return complain(FAILED, "cannot read %s: %s", path, strerror(errno));
    /* Copied as a stream, so that a pipe will do. */
    FILE *copy = open_memstream(out_contents, out_bytes);
    bool copied = copy != NULL;
    char chunk[1 << 16];
    while (copied && !feof(file)) {
        const size_t bytes = fread(chunk, 1, sizeof chunk, file);
        copied = !ferror(file) && fwrite(chunk, 1, bytes, copy) == bytes;
    }
    const int cause = errno;
    fclose(file);
    if (copy && fclose(copy) == 0 && copied)
        return SUCCEEDED;
    free(*out_contents);
    *out_contents = NULL;
    return complain(FAILED, "cannot read %s: %s", path, strerror(cause));
}

outcome write_file(const char *path, const void *head, size_t head_bytes, const void *body,
                   size_t body_bytes) {
    FILE *file = fopen(path, "wb");
    const bool written = file && fwrite(head, 1, head_bytes, file) == head_bytes &&
                         fwrite(body, 1, body_bytes, file) == body_bytes;
    if (file && fclose(file) == 0 && written)
        return SUCCEEDED;
    return complain(FAILED, "cannot write %s: %s", path, strerror(errno));
}

void print_bytes(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    printf("%.*f %s", unit && amount < 100 ? 1 : 0, amount, units[unit]);
}

kiln_status list_every_device(const char *selector, const kiln_device_info ***out_devices,
                              size_t *out_count) {
    const char *terms = selector ? selector : getenv("KILN_BACKEND");
    terms = terms ? terms : "";
    char *every = allocate(strlen(terms) + sizeof "all,", 1);
    char *end = stpcpy(every, "all");
    for (const char *term = strchr(terms, '!'); term; term = strchr(term, '!')) {
        const size_t length = strcspn(term, ",");
        end = mempcpy(stpcpy(end, ","), term, length);
        term += length;
    }
    kiln_status status = kiln_device_list(every, NULL, 0, out_count);
    *out_devices = allocate(*out_count, sizeof **out_devices);
    if (status == KILN_OK)
        status = kiln_device_list(every, *out_devices, *out_count, out_count);
    free(every);
    return status;
}
