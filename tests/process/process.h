/* What the parts of the process suite share. */
#ifndef KILN_TESTS_PROCESS_PROCESS_H
#define KILN_TESTS_PROCESS_PROCESS_H

#include "support/work.h"

/* The program of which the trace test wants a trace. */
int run_traced(void);
void add_trace_tests(TCase *tests);

/* Runs a program, with `setting` in its environment unless that is NULL, and expects it to exit
 * with 0. */
void expect_success(char *path, char *argument, char *setting);

#endif
