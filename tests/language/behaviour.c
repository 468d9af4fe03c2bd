/* Runs the kernels that check themselves: see kernels/check.h. */
#include "language/language.h"

#include <stdio.h>
#include <stdlib.h>

enum { ELEMENTS = 256, GROUPS = 2 };

static const struct {
    const char *file, *kernel, *option;
} cases[] = {
    {"control.cl", "control"},
    {"control.cl", "groups"},
    {"labels.cl", "nested_labels"},
    {"jumps.cl", "gotos"},
    {"jumps.cl", "small_forms"},
    {"generic.cl", "generic_pointers", "-cl-std=CL3.0"},
    {"ordered.cl", "ordered_atomics", "-cl-std=CL2.0"},
    {"declarations.cl", "rare_declarations"},
    {"declarations.cl", "folded_conversions"},
    {"numbers.cl", "integers"},
    {"numbers.cl", "vectors"},
    {"numbers.cl", "conversions"},
    {"numbers.cl", "floats"},
    {"memory.cl", "aggregates"},
    {"memory.cl", "pointers"},
    {"memory.cl", "pointers_by_other_ways"},
    {"memory.cl", "atomics"},
    {"additions.cl", "halves_and_division"},
    {"additions.cl", "whole_subgroups"},
    {"additions.cl", "partial_subgroups"},
    {"additions.cl", "some_of_a_subgroup"},
    {"additions.cl", "whole_subgroups", "-DATTRIBUTE=reqd_sub_group_size(64)"},
    {"additions.cl", "partial_subgroups", "-DATTRIBUTE=reqd_sub_group_size(4)"},
    {"additions.cl", "some_of_a_subgroup", "-DATTRIBUTE=reqd_sub_group_size(16)"},
    {"additions.cl", "vectors_under_a_mask"},
    {"options.cl", "exact", "-cl-fp32-correctly-rounded-divide-sqrt"},
    {"options.cl", "relaxed", "-cl-fast-relaxed-math"},
};

static void run_case(int index, const char *zero, kiln_checks checks) {
    char options[128];
    snprintf(options, sizeof options, "-DZERO=%s %s %s", zero,
             checks == KILN_CHECKS_OFF ? "-DUNCHECKED" : "",
             cases[index].option ? cases[index].option : "");
    kiln_program *program = open_program(cases[index].file, options);
    kiln_kernel *kernel;
    ASSERT_OK(kiln_program_kernel(program, cases[index].kernel, &kernel));
    const uint32_t items = GROUPS * kiln_kernel_describe(kernel)->required_group_size[0];
    int32_t lines[ELEMENTS], a[ELEMENTS], b[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++) {
        lines[i] = -1;
        a[i] = i;
        b[i] = 1000 + i;
    }
    kiln_buffer *buffers[] = {buffer_of(lines, sizeof lines), buffer_of(a, sizeof a),
                              buffer_of(b, sizeof b)};
    kiln_clear_error(test_client);
    ASSERT_OK(
        kiln_launch_with(test_client, kernel, kiln_grid1(items, 0),
                         KILN_ARGS(buffers[0], buffers[1], buffers[2], kiln_local(sizeof a), 0),
                         &(kiln_launch_options){.checks = checks}));
    ASSERT_OK(kiln_read(test_client, buffers[0], 0, lines, sizeof lines));
    for (uint32_t i = 0; i < items; i++)
        ck_assert_msg(lines[i] == 0, "%s:%d: work-item %u of %s failed, with %s and checks %d",
                      cases[index].file, lines[i], i, cases[index].kernel, options, checks);
    for (size_t i = 0; i < COUNT(buffers); i++)
        kiln_buffer_release(buffers[i]);
    kiln_kernel_release(kernel);
    kiln_program_release(program);
}

START_TEST(kernels_pass_their_own_checks) {
    /* A device that cannot divide exactly needs f64 for that, or refuses the option. */
    if (strcmp(cases[_i].kernel, "exact") == 0 &&
        !(kiln_client_device(test_client)->features & KILN_FEATURE_F64))
        return;
    static const kiln_checks modes[] = {KILN_CHECKS_REPORT, KILN_CHECKS_DEBUG, KILN_CHECKS_CONTAIN,
                                        KILN_CHECKS_OFF};
    /* Drivers get the default alone. The C compiler takes seconds over a kernel, so there the
     * kernels take turns, and every second one has the default. */
    static const size_t turns[] = {0, 1, 0, 2, 0, 3};
    const char *compiler = getenv("KILN_CPU_COMPILER");
    const bool takes_turns = compiler && strcmp(compiler, "off") != 0;
    const size_t first = on_cpu() && takes_turns ? turns[_i % COUNT(turns)] : 0;
    const size_t end = on_cpu() && !takes_turns ? COUNT(modes) : first + 1;
    for (size_t i = first; i < end; i++)
        run_case(_i, modes[i] == KILN_CHECKS_CONTAIN ? "0" : "zero", modes[i]);
}
END_TEST

void add_behaviour_tests(Suite *suite) {
    tcase_add_loop_test(test_case(suite, "behaviour"), kernels_pass_their_own_checks, 0,
                        COUNT(cases));
}
