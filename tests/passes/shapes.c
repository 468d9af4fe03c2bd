#include "suite.h"
void add_shape_tests(Suite *suite) { (void)suite; }
