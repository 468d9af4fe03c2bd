#include "results.h"

#include "support/test.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HEADING "Results of random cases, version 1, from "

uint64_t results_digest(const struct memory *memory, int index) {
    uint64_t digest = 0;
    for (int output = 0; output < 2; output++)
        digest = XXH64(&memory->outputs[output][index * CASE_WORDS], CASE_WORDS * sizeof(uint32_t),
                       digest);
    return digest;
}

void results_write_heading(FILE *file, const char *reference) {
    fprintf(file, HEADING "%s\n", reference);
}

void results_write(FILE *file, const struct cases *cases, const struct memory *memory) {
    for (int i = 0; i < cases->count; i++)
        fprintf(file, "%" PRIu64 " %016" PRIx64 " %016" PRIx64 "\n", cases->first_seed + i,
                cases->digests[i], results_digest(memory, i));
    if (fflush(file) != 0)
        err(1, "cannot save the results");
}

char *results_read_heading(FILE *file) {
    char *reference = NULL;
    const int matched = fscanf(file, HEADING "%m[^\n]\n", &reference);
    if (matched == EOF)
        errx(TEST_SKIPPED, "no results were saved to compare with");
    if (matched != 1)
        errx(1, "the saved results do not start with \"%s\"", HEADING);
    return reference;
}

static uint64_t read_case(FILE *file, uint64_t seed, uint64_t source_digest) {
    char line[80], *rest = NULL;
    do {
        if (!fgets(line, sizeof line, file))
            errx(1, "the saved results have no seed %" PRIu64, seed);
    } while (strtoull(line, &rest, 10) != seed);
    if (strtoull(rest, &rest, 16) != source_digest)
        errx(1, "seed %" PRIu64 " was saved with another size or generator", seed);
    return strtoull(rest, NULL, 16);
}

void results_read(FILE *file, const struct cases *cases, uint64_t *out_digests) {
    for (int i = 0; i < cases->count; i++)
        out_digests[i] = read_case(file, cases->first_seed + i, cases->digests[i]);
}
