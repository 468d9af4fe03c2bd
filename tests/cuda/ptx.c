/* The PTX emitter, with no GPU: what it chooses, and that NVIDIA's assembler accepts it. */
#include "cuda/ptx.h"
#include "operations_cl.h"
#include "support/test.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static kiln_compiled *compile(const char *source, const char *target, kiln_checks checks) {
    kiln_compiled *compiled = NULL;
    ASSERT_OK(kiln_compile(&(kiln_program_desc){.source = source, .checks = checks}, NULL, target,
                           &compiled));
    return compiled;
}

static const struct {
    const char *source, *wanted, *unwanted;
} choices[] = {
    {"kernel void k(global float4 *a, global const float4 *b, int n) {"
     "    for (int i = 0; i < n; i++) a[i] = b[i]; }",
     "ld.global.nc.v4", "griddepcontrol"},
    {"kernel void k(global float *a, global const float *b) { a[0] = b[0]; }",
     "griddepcontrol.wait", ".nc"},
    {"kernel void k(global int *a, int n) { for (int i = 0; i < n; i++) a[i] = n; }",
     "@%q0 bra loop", "\tbra loop"},
    {"kernel void k(global int *a, float x) { *a = as_int(x * -1) < 0; }", "0x80000000", "mul.f32"},
    {"kernel void k(global int *a) { *a = max((int)abs(a[1]), a[2]); }", "prmt", "abs.f32"},
    {"kernel void k(global int *a) { *a = clamp(a[1] + 1, 0, a[2]); }", "min.s32", "prmt"},
    {"kernel void k(global int *a) { *a = a[1] != 15 ? a[2] / a[3] : ~a[1]; }", "setp.eq",
     "setp.ne"},
    {"kernel void k(global int *a) { int x = 0; while (x != 15) x = a[x];  *a = ~x; }",
     "prmt.b32 %t0, 15", "15; @%q0"},
    {"kernel void k(global bfloat4 *a, global float4 *b) { *a = convert_bfloat4(*b); }",
     "cvt.rn.bf16x2.f32", "cvt.rn.bf16.f32"},
    {"kernel void k(global half4 *a, int n) { half4 sum = 0;"
     "    for (int i = 0; i < n; i++) sum = sum * a[i] - 1;  *a = sum; }",
     "fma.rn.f16x2", "65535"},
    {"kernel void k(global char4 *a, global int *b) { *b += dot(a[0], a[1]); }", "dp4a.s32.s32",
     "shr."},
    {"kernel void k(global float *a, int i) { a[i] += 1; }", "mul.wide.s32", ".nc"},
    {"kernel void k(global float *a, int i) { vstore4(vload4(0, a + i), 1, a); }", "ld.global",
     "ld.global.v"},
    {"kernel void k(global float *a) { a[0] = a[1] * a[2] + a[3]; }", ".f32", "mul.rn"},
    {"#pragma OPENCL FP_CONTRACT OFF\n"
     "kernel void k(global float *a) { a[0] = a[1] * a[2] + a[3]; }",
     "mul.rn.f32", "fma"},
    {"kernel __attribute__((reqd_work_group_size(8, 4, 2))) void k() {}", ".reqntid 8, 4, 2",
     "ld."},
    {"kernel void k(global int *a) { local int big[20000], more[4];"
     "    big[a[0]] = more[a[3]] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[1] = big[a[2]] + more[a[4]]; "
     "}",
     "%t0, dynamic_shared", "\n.shared"},
    {"constant int big[20000] = {1, 2}; kernel void k(global int *a) { a[0] = big[a[1]]; }",
     "ld.global.nc", ".const"},
};
enum { CHOICE_COUNT = sizeof choices / sizeof *choices };

START_TEST(it_chooses_the_right_instructions) {
    kiln_compiled *compiled = compile(choices[_i].source, "cuda:sm_90", KILN_CHECKS_OFF);
    ck_assert_msg(strstr(compiled->code, choices[_i].wanted) &&
                      !strstr(compiled->code, choices[_i].unwanted),
                  "%.1800s", (const char *)compiled->code);
    kiln_compiled_free(compiled);
}
END_TEST

START_TEST(the_notes_describe_the_kernel) {
    kiln_compiled *compiled = compile(choices[_i].source, "cuda:sm_90", KILN_CHECKS_OFF);
    const char *text = compiled->code;
    const struct ptx_notes notes = kiln_ptx_read_notes(text, compiled->code_bytes);
    ck_assert_int_eq(notes.starts_early, strstr(text, "griddepcontrol.wait") != NULL);
    ck_assert_ptr_eq(text + notes.body, strchr(strstr(text, ".reqntid"), '{'));
    kiln_compiled_free(compiled);
}
END_TEST

START_TEST(a_chip_gets_the_oldest_ptx_that_it_can) {
    kiln_compiled *compiled = compile("kernel void k() {}", "cuda:sm_87", KILN_CHECKS_OFF);
    ck_assert_ptr_nonnull(strstr(compiled->code, ".version 7.1\n.target sm_86\n"));
    kiln_compiled_free(compiled);
    const kiln_program_desc desc = {.source = "kernel void k() {}"};
    ASSERT_FAILS(kiln_compile(&desc, NULL, "cuda:sm_35", &compiled), KILN_ERROR_INVALID_ARGUMENT,
                 "sm_50");
    ASSERT_FAILS(kiln_compile(&desc, NULL, "cuda:gfx90a", &compiled), KILN_ERROR_INVALID_ARGUMENT,
                 "gfx90a");
}
END_TEST

static void assemble(const char *source, const char *target, kiln_checks checks, char *option) {
    kiln_compiled *compiled = compile(source, target, checks);
    char path[] = "ptx-XXXXXX";
    const int file = mkstemp(path);
    ck_assert_int_eq(write(file, compiled->code, compiled->code_bytes), compiled->code_bytes);
    close(file);
    kiln_compiled_free(compiled);
    char *const arguments[] = {"ptxas", option,      "-O0", "--warning-as-error",
                               "-o",    "/dev/null", path,  NULL};
    pid_t child = 0;
    int status = -1;
    ck_assert_msg(posix_spawnp(&child, *arguments, NULL, NULL, arguments, environ) == 0,
                  "ptxas is not on the path; scripts/test fetches it");
    waitpid(child, &status, 0);
    ck_assert_msg(status == 0, "ptxas rejects %s", path);
    unlink(path);
}

START_TEST(ptxas_accepts_every_operation) {
    assemble(operations_cl().source, "cuda:sm_50", KILN_CHECKS_OFF, "-arch=sm_75");
    assemble(operations_cl().source, "cuda:sm_90", KILN_CHECKS_REPORT, "-arch=sm_90");
    for (int i = 0; i < CHOICE_COUNT; i++)
        assemble(choices[i].source, "cuda:sm_90", KILN_CHECKS_OFF, "-arch=sm_90");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("cuda ptx");
    TCase *tests = test_case(suite, "ptx");
    tcase_add_loop_test(tests, it_chooses_the_right_instructions, 0, CHOICE_COUNT);
    tcase_add_loop_test(tests, the_notes_describe_the_kernel, 0, CHOICE_COUNT);
    tcase_add_test(tests, a_chip_gets_the_oldest_ptx_that_it_can);
    tcase_add_test(tests, ptxas_accepts_every_operation);
    return test_run(suite);
}
