/* What the examples share. */
#ifndef KILN_EXAMPLES_EXAMPLE_H
#define KILN_EXAMPLES_EXAMPLE_H

#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>

/* An example ends at its first failure. */
static inline void check(kiln_status status) {
    if (status == KILN_OK)
        return;
    fprintf(stderr, "%s\n", kiln_last_error());
    exit(1);
}

#endif
