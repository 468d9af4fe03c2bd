/* Reads and writes whole files, which may be pipes. */
#include "file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_is_standard(const char *path) { return strcmp(path, "-") == 0; }

outcome file_read(const char *path, char **out_contents, size_t *out_bytes) {
    *out_contents = NULL;
    FILE *file = file_is_standard(path) ? stdin : fopen(path, "rb");
    if (!file)
        return complain(FAILED, "cannot read %s: %s", path, strerror(errno));
    FILE *copy = open_memstream(out_contents, out_bytes);
    bool copied = copy != NULL;
    char chunk[1 << 16];
    while (copied && !feof(file)) {
        const size_t bytes = fread(chunk, 1, sizeof chunk, file);
        copied = !ferror(file) && fwrite(chunk, 1, bytes, copy) == bytes;
    }
    const int cause = errno;
    if (file != stdin)
        fclose(file);
    if (copy && fclose(copy) == 0 && copied)
        return SUCCEEDED;
    free(*out_contents);
    *out_contents = NULL;
    return complain(FAILED, "cannot read %s: %s", path, strerror(cause));
}

/* This and `replace` give 0, or an errno. */
static int print_to(const char *path, file_printer *print, const void *context) {
    FILE *out = fopen(path, "wb");
    if (!out)
        return errno;
    print(out, context);
    const int cause = ferror(out) ? errno : 0;
    return fclose(out) == 0 ? cause : errno;
}

/* The old file may be the only copy of an input, so it stays until the new one is whole. */
static int replace(const char *absolute_path, mode_t mode, file_printer *print,
                   const void *context) {
    if (access(absolute_path, W_OK) != 0)
        return errno;
    const int folder_length = (int)(strrchr(absolute_path, '/') - absolute_path);
    char *draft = format_text("%.*s/.kiln-XXXXXX", folder_length, absolute_path);
    const int descriptor = mkstemp(draft);
    int cause = descriptor < 0 ? errno : print_to(draft, print, context);
    if (!cause && (fchmod(descriptor, mode) != 0 || rename(draft, absolute_path) != 0))
        cause = errno;
    if (descriptor >= 0) {
        close(descriptor);
        if (cause)
            unlink(draft);
    }
    free(draft);
    return cause;
}

outcome file_write(const char *path, file_printer *print, const void *context) {
    if (file_is_standard(path)) {
        print(stdout, context); /* `main` checks that */
        return SUCCEEDED;
    }
    char target[PATH_MAX];
    struct stat old;
    const bool has_contents =
        realpath(path, target) && stat(target, &old) == 0 && S_ISREG(old.st_mode) && old.st_size;
    const int cause = has_contents ? replace(target, old.st_mode & ACCESSPERMS, print, context)
                                   : print_to(path, print, context);
    return cause ? complain(FAILED, "cannot write %s: %s", path, strerror(cause)) : SUCCEEDED;
}

bool file_is_same(const char *path, const char *other_path) {
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other_path, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool file_is_pipe(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISFIFO(about.st_mode);
}
