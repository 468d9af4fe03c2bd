/* Runs a Check suite. */
#include "support/test.h"

TCase *test_case(Suite *suite, const char *name) {
    TCase *result = tcase_create(name);
    tcase_set_timeout(result, 240);
    suite_add_tcase(suite, result);
    return result;
}

int test_run(Suite *suite) {
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? 0 : 1;
}
