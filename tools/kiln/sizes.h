/* The values of --global and --local: arithmetic on counts, and on names that -D gives a count. */
#ifndef KILN_TOOLS_SIZES_H
#define KILN_TOOLS_SIZES_H

#include "cli.h"

/* `local` may be NULL. A size that is well formed but comes to no count is FAILED. */
outcome sizes_evaluate(const char *global, const char *local, const kiln_program_desc *options,
                       kiln_grid *out_grid);

#endif
