/* Runs the conformance suite on KILN_BACKEND, or the cases whose names start with the argument. */
#include <conform.h>
#include <stddef.h>

enum { SKIPPED = 77 };

int main(int argc, char **argv) {
    const enum conform_result result = conform_main(NULL, argc > 1 ? argv[1] : NULL);
    return result == CONFORM_NO_DEVICE ? SKIPPED : result != CONFORM_PASSED;
}
