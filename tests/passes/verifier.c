#include "suite.h"
void add_verifier_tests(Suite *suite) { (void)suite; }
