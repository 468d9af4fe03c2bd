/* The command line of `kiln run`. */
#ifndef KILN_TOOLS_REQUEST_H
#define KILN_TOOLS_REQUEST_H

#include "source.h"

/* NAME=TEXT, or a name alone. */
struct setting {
    const char *name, *text;
};

struct settings {
    struct setting *items;
    size_t count;
};

struct request {
    struct source source;
    const char *kernel, *selector;
    const char *global, *local; /* as given: they may depend on what is tuned */
    struct settings values, prints, saves;
    struct settings axes; /* each --tune NAME=V1,V2 */
    size_t combinations;  /* of their values */
    bool time, compare, tune;
    double tolerance; /* negative unless given */
    uint64_t seed;
};

/* Also reads the kernel file. The request points into `argv`, and needs request_finish whatever the
 * result. */
outcome request_parse(struct request *request, int argc, char **argv);
void request_finish(struct request *request);

/* NULL if there is none of that name. */
const struct setting *settings_find(const struct settings *settings, const char *name);

/* The number of its values. */
size_t axis_length(const struct setting *axis);

#endif
