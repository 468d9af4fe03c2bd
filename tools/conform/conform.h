/* The conformance suite: tests any backend against the rules of <kiln/plugin.h> and <kiln/ir.h>. */
#ifndef KILN_TOOLS_CONFORM_H
#define KILN_TOOLS_CONFORM_H

enum conform_result {
    CONFORM_PASSED,
    CONFORM_FAILED,
    CONFORM_NO_DEVICE,
    CONFORM_WRONG_USAGE, /* a malformed selector, or an `only` that no case has */
};

/* Tests the first device that `selector` allows; NULL means KILN_BACKEND. Prints a line for each
 * case to standard output, and why there is no such device to standard error. Runs only the cases
 * whose names start with `only`, unless that is NULL. Call it before any other use of Kiln. */
enum conform_result conform_main(const char *selector, const char *only);

#endif
