/* A file of what the reference made of each case, so that several runs, or another machine, need
 * not build the cases again. It is text: a heading with the version and the reference's name, then
 * a line a case, by rising seed, with the seed and digests of its source and its outputs.
 *
 * These exit with a message if they fail. */
#ifndef KILN_TESTS_RANDOM_RESULTS_H
#define KILN_TESTS_RANDOM_RESULTS_H

#include "case.h"

#include <stdio.h>

/* Of what a kernel's case `index` has left. */
uint64_t results_digest(const struct memory *memory, int index);

void results_write_heading(FILE *file, const char *reference);
void results_write(FILE *file, const struct cases *cases, const struct memory *memory);

/* Gives the reference's name, from malloc. An empty file skips the test: there was no driver. */
char *results_read_heading(FILE *file);
/* Reads on to these cases, and gives their outputs' digests. */
void results_read(FILE *file, const struct cases *cases, uint64_t *out_digests);

#endif
