/* The command line of test-random. */
#ifndef KILN_TESTS_RANDOM_OPTIONS_H
#define KILN_TESTS_RANDOM_OPTIONS_H

#include "case.h"

#include <stdbool.h>

enum { MAX_CLIENTS = 8 };

/* Which ways a kernel runs. In turns, every third kernel has checks. */
enum checking { CHECKS_ON, CHECKS_OFF, CHECKS_BOTH, CHECKS_IN_TURNS };

struct options {
    uint64_t seed, count, pack;
    size_t kernel_bytes;
    enum size size;
    enum checking checking;
    bool prints;
    const char *file, *library, *reference, *save, *load;
    const char *selectors[MAX_CLIENTS];
    int client_count;
};

/* Exits on wrong usage. */
struct options parse_options(int argc, char **argv);

#endif
