/* Each planted fault fails the conformance suite, which names the slot and the rule. */
#include "support/test.h"

#include <conform.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char report[1 << 16];

static int run_suite(const char *selector, const char *only) {
    FILE *file = tmpfile();
    ck_assert_ptr_nonnull(file);
    fflush(stdout);
    ck_assert_int_ge(dup2(fileno(file), STDOUT_FILENO), 0);
    const int result = conform_main(selector, only);
    fflush(stdout);
    rewind(file);
    report[fread(report, 1, sizeof report - 1, file)] = '\0';
    fclose(file);
    return result;
}

static const struct {
    const char *fault, *only, *text;
} faults[] = {
    {"ignores-copy-offset", "slots.copy", "FAIL  slots.copy: submit: COPY moves exactly"},
    {"ignores-binding-offset", "slots.launch", "FAIL  slots.launch: submit: LAUNCH runs"},
    {"reorders", "slots.order", "FAIL  slots.order: submit: a command with the barrier flag"},
    {"wakes-early", "slots.comp", "FAIL  slots.completion: wait: the timeline reaches"},
    {"polls-early", "slots.comp", "FAIL  slots.completion: poll: the timeline reaches"},
    {"leaks-pages", "slots.free", "FAIL  slots.freeing: free_page: must give back"},
    {"claims-exp", "ir.claimed", "translate: EXP of f32 to f32, which the target claims"},
    {"claims-fill", "optional.fill", "submit: FILL, which describe_device claims"},
    {"shifts-wrongly", "ir.required", "translate: SSHR of i64 to i64 is as"},
    {"crashes", "slots.", "FAIL  slots.pages: cleanup_memory: must not crash"},
    {"crashes", "slots.", "ok    slots.order\n"},
};

START_TEST(a_fault_is_named) {
    setenv("KILN_TEST_FAULT", faults[_i].fault, 1);
    ck_assert_int_eq(run_suite("faulty", faults[_i].only), CONFORM_FAILED);
    ck_assert_msg(strstr(report, faults[_i].text), "%s: %.1500s", faults[_i].fault, report);
}
END_TEST

START_TEST(the_wrapper_passes_with_no_fault) {
    ck_assert_msg(run_suite("faulty", NULL) == CONFORM_PASSED, "%.1500s", report);
}
END_TEST

START_TEST(nothing_to_run_is_no_pass) {
    ck_assert_int_eq(run_suite("absent", NULL), CONFORM_NO_DEVICE);
    ck_assert_int_eq(run_suite("faulty", "no-such-case"), CONFORM_WRONG_USAGE);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("conform");
    TCase *tests = test_case(suite, "faults");
    tcase_add_loop_test(tests, a_fault_is_named, 0, sizeof faults / sizeof *faults);
    tcase_add_test(tests, the_wrapper_passes_with_no_fault);
    tcase_add_test(tests, nothing_to_run_is_no_pass);
    return test_run(suite);
}
