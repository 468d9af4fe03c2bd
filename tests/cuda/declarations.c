/* Compares the plugin's own declarations of the driver API with the toolkit's. */
#include "facts.h"
#include "support/test.h"

#include <stdio.h>

static const struct fact own_facts[] = {ALL_FACTS};

START_TEST(constants_and_layouts_are_the_toolkits) {
    for (size_t i = 0; i < sizeof own_facts / sizeof *own_facts; i++)
        ck_assert_msg(own_facts[i].value == toolkit_facts[i].value, "%s is %lld, not %lld",
                      own_facts[i].name, toolkit_facts[i].value, own_facts[i].value);
}
END_TEST

int main(void) {
    if (!toolkit_facts) {
        puts("there is no cuda.h of CUDA 13 or later");
        return TEST_SKIPPED;
    }
    Suite *suite = suite_create("cuda declarations");
    tcase_add_test(test_case(suite, "declarations"), constants_and_layouts_are_the_toolkits);
    return test_run(suite);
}
