/* Each pass does its work on ordinary source, and holds back where that would be wrong: counted by
 * the lines of the IR's text that have a given word. */
#include "suite.h"

#include <stdlib.h>

#define OFF KILN_CHECKS_OFF
#define REPORT KILN_CHECKS_REPORT

static const struct {
    kiln_checks checks;
    const char *body, *word;
    unsigned count;
} cases[] = {
    /* Variables, early returns and small branches become values. */
    {OFF, "float x = a[i]; if (x < 0 || x > 9) x = 1; o[i] = clip(x);", " if ", 0},
    {OFF, "float x = a[i]; for (int k = 0; k < 3; k++) x *= x; o[i] = x;", "variable", 0},
    {OFF, "float t[4]; for (int k = 0; k < 4; k++) t[k] = a[i] + k; o[i] = t[1] * t[3];", "private",
     0},
    {OFF, "union { double d; uchar c[8]; } u; u.d = a[i]; u.c[7] ^= 128; o[i] = u.d;", "private",
     0},
    {OFF, "float t[4] = {1, 2, 3, a[0]}; o[i] = t[n];", "private", 1},
    {OFF, "float x = 0; _Pragma(\"unroll\") for (int k = 0; k < 300; k++) x += a[k] * x; o[i] = x;",
     "loop", 0},
    {OFF, "float x = 0; _Pragma(\"unroll 1\") for (int k = 0; k < 2; k++) x += a[k]; o[i] = x;",
     "load", 1},
    {OFF, "float x = 0; _Pragma(\"unroll 3\") for (int k = 0; k < n; k++) x += a[k * n]; o[i] = x;",
     "load", 4},
    /* Loops run eight rounds at once, and sixteen down a column. */
    {OFF, "float x = 0; for (int k = 0; k < n; k++) x += a[i + k]; o[i] = x;", "load", 8 + 1},
    {OFF, "float x = 0; for (int k = 0; k < n; k++) x += a[i + k * n]; o[i] = x;", "load", 16 + 1},
    /* Dead code takes its buffers along. */
    {OFF, "float x = a[i]; o[i] = 1;", "global", 1},
    /* Memory. */
    {OFF, "o[i] = a[i]; o[i + n] = a[i];", "load", 1},
    {OFF, "o[i] = 1; o[n] = 2; o[i + 1] = o[i];", "load", 1},
    {OFF, "volatile global float *v = o; o[1] = v[0] + v[0];", "load", 2},
    {OFF, "t[l] = a[i]; barrier(CLK_LOCAL_MEM_FENCE); o[i] = t[l];", "load", 2},
    {OFF, "for (int k = 0; k < n; k++) o[i] += a[k];", "store", 1},
    {OFF, "for (int k = 0; k < 4; k++) o[4 * i + k] = 2 * a[4 * i + 3 - k];", "4x4 align 16", 2},
    {OFF, "for (int k = 0; k < 4; k++) o[i + k] = 2 * a[i + k];", "1x4 align 4", 8},
    {OFF, "vstore4(vload4(i, a), i, o);", "4x4 align 16", 2},
    /* Addresses share their base, in 32 bits. */
    {OFF, "size_t j = get_global_id(0) * n; o[0] = a[j - 1] + a[j] + a[j + 5];", "offset", 1},
    {OFF, "size_t j = get_global_id(0) * n; o[j] = a[j + l];", "i64", 0},
    {OFF, "o[l / 4] = a[l % 4];", "div", 0},
    /* Checks go where ranges prove them, and only there. */
    {REPORT, "t[l] = 1; for (int s = 128; s > 0; s /= 2) if (l < s) t[l] += t[l + s];", "atomic",
     0},
    {REPORT, "for (int k = l; k < 256; k += 3) t[k] = t[255 - k];", "atomic", 0},
    {REPORT, "t[n & 255] = t[clamp(n, 0, 255)];", "atomic", 0},
    {REPORT, "for (int k = l; k <= 256; k += 3) t[k] = 1;", "atomic", 1},
    {REPORT, "if (n < 256) t[n] = 1;", "atomic", 1},
    {REPORT, "if (n >= 0 && n + 1 < 256) t[n + 1] = 1;", "atomic", 1},
    /* An offset that one run of checked accesses leaves is tested in the next. */
    {REPORT,
     "global float *p = o + (int)a[i]; o[l] = 1; barrier(CLK_LOCAL_MEM_FENCE); *p = 2; o[n] = 3;",
     "atomic", 1},
    /* A gather's indices are loaded first, and once: its two copies hold only the loads they feed.
     */
    {REPORT, "float x = 0; for (int k = 0; k < 4; k++) x += o[(int)t[l / 4 + k * 64]]; o[0] = x;",
     "load.f32", 4 + 2 * 4},
    /* Memory is zeroed only if an index may come from it, here by way of another object. */
    {REPORT, "int p[300]; p[l] = t[l]; o[p[n & 255]] = 1;", "barrier", 1},
    {REPORT, "int p[300]; p[l] = t[l]; o[n] = p[n & 255];", "barrier", 0},
    {OFF, "o[(int)t[l]] = 1;", "barrier", 0},
    /* The copy without checks merges its accesses. */
    {REPORT, "for (int k = 0; k < 4; k++) o[4 * i + k] = n;", "4x4 align 16", 1},
    {REPORT, "_Pragma(\"unroll 1\") for (int k = 0; k < n; k++) o[i * n + k] = k;", "loop", 2},
};

static kiln_compiled *compile(const char *body, kiln_checks checks) {
    char source[1024];
    snprintf(source, sizeof source,
             "float clip(float x) { if (x < 2) return 2; if (x > 5) return 5; return x; }\n"
             "kernel void k(global float *o, global const float *a, int n) {\n"
             "    local float t[256];\n"
             "    const int i = get_global_id(0), l = get_local_id(0);\n"
             "    { %s }\n"
             "}\n",
             body);
    kiln_compiled *compiled = NULL;
    ASSERT_OK(kiln_compile(&(kiln_program_desc){.source = source, .checks = checks}, NULL, "ir",
                           &compiled));
    return compiled;
}

START_TEST(code_has_its_shape) {
    kiln_compiled *compiled = compile(cases[_i].body, cases[_i].checks);
    unsigned count = 0;
    for (const char *at = compiled->code; (at = strstr(at, cases[_i].word)); at = strchr(at, '\n'))
        count++;
    ck_assert_msg(count == cases[_i].count, "%u lines have \"%s\" for %s\n%.3000s", count,
                  cases[_i].word, cases[_i].body, (const char *)compiled->code);
    kiln_compiled_free(compiled);
}
END_TEST

/* Whether a value in a kernel's text depends on a local id. */
static bool varies(const char *text, unsigned long value) {
    char start[32];
    snprintf(start, sizeof start, " %%%lu = ", value);
    const char *at = strstr(text, start) + strlen(start);
    if (strncmp(at, "local_id", 8) == 0 || strncmp(at, "get", 3) == 0)
        return true;
    for (; *at != '\n'; at++)
        if (*at == '%' && varies(text, strtoul(at + 1, NULL, 10)))
            return true;
    return false;
}

START_TEST(a_group_chooses_one_copy_of_a_loop_with_a_barrier) {
    kiln_compiled *compiled = compile("for (int k = 0; k < n; k++) {"
                                      "    t[l] = a[k * 256 + l];"
                                      "    barrier(CLK_LOCAL_MEM_FENCE);"
                                      "    o[i] += t[255 - l]; }",
                                      REPORT);
    const char *choice = strstr(compiled->code, "\n  if %");
    ck_assert_ptr_nonnull(choice);
    ck_assert_ptr_nonnull(strstr(strstr(choice, "\n  else"), "barrier"));
    ck_assert(!varies(compiled->code, strtoul(strchr(choice, '%') + 1, NULL, 10)));
    kiln_compiled_free(compiled);
}
END_TEST

void add_shape_tests(Suite *suite) {
    TCase *tests = test_case(suite, "shapes");
    tcase_add_loop_test(tests, code_has_its_shape, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_group_chooses_one_copy_of_a_loop_with_a_barrier);
}
