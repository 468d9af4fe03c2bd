#include "suite.h"
void add_builder_tests(Suite *suite) { (void)suite; }
