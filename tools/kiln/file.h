/* Whole files. */
#ifndef KILN_TOOLS_FILE_H
#define KILN_TOOLS_FILE_H

#include "cli.h"

/* Whether the path is "-", which means standard input or output. */
bool file_is_standard(const char *path);

/* The contents are from malloc, and followed by a NUL. */
outcome file_read(const char *path, char **out_contents, size_t *out_bytes);

typedef void file_printer(FILE *out, const void *context);

/* Makes a file of what `print` writes. One that exists keeps its contents if that fails. */
outcome file_write(const char *path, file_printer *print, const void *context);

/* Whether both paths name one regular file. */
bool file_is_same(const char *path, const char *other_path);
bool file_is_pipe(const char *path);

#endif
