/* Errors and warnings name their cause and their place. */
#include "checking.h"

static const char *in_kernel(char source[static 512], const char *statements) {
    snprintf(source, 512,
             "struct s { int a; const int b; }; void g(int *p);\n"
             "kernel void k(global float *p, constant int *c, int i, float4 v, int4 w) {\n%s }",
             statements);
    return source;
}

START_TEST(bad_programs_are_refused) {
    static const char *const cases[][2] = {
        {"#error stop here", "1:2: error: #error stop here"},
        {"#bad", "unknown directive #bad"},
        {"#if 1\n#else\n#else\n#endif", "3:2: error: #else comes after #else"},
        {"#if 1 / 0\n#endif", "by zero"},
        {"#if 1.5\n#endif", "expected an integer"},
        {"#if\n#endif", "expected an integer"},
        {"#define f(a, a)", "new name"},
        {"#define f(a) #b", "'#' must be followed"},
        {"#define f(a) a ##", "'##' needs a token"},
        {"#define f(a) a\nf(1, 2)", "2:1: error: the macro f takes 1 argument, not 2"},
        {"#define f(a) a\nf(1", "never closed"},
        {"#define f(a) a##+\nf(x)", "'x+', which is not one token"},
        {"#define BAD oops\n\n  BAD x;", "3:3: error: unknown type 'oops'"},
        {"\n /* open", "2:2: error: this comment is never closed"},
        {"int x = 1;", "must be __constant"},
        {"constant int x;", "needs an initial value"},
        {"int f(); constant int x = f();", "must be known"},
        {"extern constant int x; int f() { return x; }", "never defined"},
        {"struct s { int a : 1; };", "bit-fields"},
        {"struct s { int a; union { int a; }; };", "already a member named 'a'"},
        {"struct s { struct s inner; };", "size of struct s is not known"},
        {"struct s { int a; } int x;", "is a ';' missing"},
        {"void (*f)(void);", "pointers to functions"},
        {"void f(int a, ...);", "variable number"},
        {"void f(flaot);", "unknown type 'flaot'"},
        {"void f(a) int b; {}", "no parameter of f"},
        {"struct s { int a, b[], c; };", "only the last member"},
        {"constant struct { int a, b[]; } x = {1, 2};", "b has no size"},
        {"enum { A = -1, B = ULONG_MAX };", "do not fit in 64 bits"},
        {"constant int a = 1, b = 1; constant long d = &a - &b;", "must be known"},
        {"constant int \xe2\x80\x9cx = 1;", "the byte 0xe2"},
        {"constant int x\\u0041 = 1;", "the byte 0x5c"},
        {"void f() {} void f() {}", "already defined"},
        {"void f(int); void f(float);", "declared with other types"},
        {"void f() { local int x; }", "only a kernel"},
        {"int f() { return; }", "must return a value"},
        {"constant long double x = 1;", "no type with these words"},
        {"typedef int v __attribute__((vector_size(16)));", "vector_size is not supported"},
        {"kernel int k() { return 1; }", "must return void"},
        {"kernel void k(float *p) {}", "1:22: error: a kernel's pointer must point to"},
        {"kernel void k(bool b) {}", "cannot take a bool"},
        {"kernel void k(global int *global *p) {}", "pointer to a pointer"},
        {"kernel void k() {", "expected '}', but the source ends"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        reject_source(cases[i][0], NULL, KILN_ERROR_COMPILE, cases[i][1]);
}
END_TEST

START_TEST(bad_statements_are_refused) {
    static const char *const cases[][2] = {
        {"i = 1\ni = 2;", "3:6: error: expected ';' before 'i'\ni = 1\n     ^"},
        {"int i;", "'i' is already declared"},
        {"int a[i];", "size of an array must be an integer that is known"},
        {"int a[2] = {1, 2, 3};", "too many values for int[2]"},
        {"int a[2] = {[2] = 1};", "no such element"},
        {"local int x = 1;", "cannot have an initial value"},
        {"i = 1x;", "'1x' is not a valid number"},
        {"i = 08;", "not a valid number"},
        {"i = 18446744073709551616;", "64 bits"},
        {"*c = 1;", "that is __constant"},
        {"struct s x; x.b++;", "that is const"},
        {"struct s x; x.z;", "struct s has no member 'z'"},
        {"i + 1 = 2;", "cannot be assigned"},
        {"g(p);", "cannot convert __global float * to int *"},
        {"(local float *)p;", "cannot change its address space"},
        {"p = i;", "cannot convert int to __global float *"},
        {"p[1.0f];", "index must be an integer"},
        {"p + p;", "'+' cannot take"},
        {"*p % 2;", "fmod"},
        {"v = w;", "use convert_float4"},
        {"(float4)w;", "use convert_float4"},
        {"v + w;", "'+' cannot take float4 and int4"},
        {"w * 0.5f;", "'*' cannot take int4 and float"},
        {"(float4)(1, 2, 3);", "needs 4 values, not 3"},
        {"v.xy.z;", "float2 has no lanes 'z'"},
        {"v.xx = 1;", "one lane twice"},
        {"&v.x;", "have no address"},
        {"if (w) {}", "use any or all"},
        {"w ? 1.0 : 2.0;", "needs long4"},
        {"break;", "not within a loop"},
        {"switch (i) { case 1: continue; }", "not within a loop"},
        {"switch (i) { case 1: case 3 - 2:; }", "same value"},
        {"while (({ break; 1; })) {}", "not within a loop"},
        {"switch (i) { i = ({ case 1: 1; }); }", "not within a switch"},
        {"(g) + 1;", "can only be called"},
        {"sinn(1);", "the function 'sinn' is not declared"},
        {"work_group_barrier(1);", "from OpenCL C 2.0"},
        {"g();", "'g' takes 1 argument, not 0"},
        {"abs(*p);", "fabs"},
        {"cross(v.xy, v.xy);", "no form of cross takes (float2, float2)"},
        {"atomic_inc(&i);", "no form of atomic_inc"},
        {"vstore4(w, 0, c);", "no form of vstore4"},
        {"vstore2(v, 0, p);", "no form of vstore2"},
        {"async_work_group_copy(p, p, 1, 0);", "no form of async_work_group_copy"},
        {"convert_int2(v);", "no form of convert_int2"},
        {"convert_float_sat(i);", "not declared"},
        {"as_int(v);", "needs 4 bytes"},
        {"printf(c);", "must be a string in __constant"},
        {"printf(\"%d %d\", i);", "no argument for %d"},
        {"printf(\"%f\", i);", "%f cannot print this int"},
        {"printf(\"%v2hlf\", v);", "cannot print this float4"},
        {"printf(\"%n\", &i);", "no conversion %n"},
    };
    char source[512];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        reject_source(in_kernel(source, cases[i][0]), NULL, KILN_ERROR_COMPILE, cases[i][1]);
}
END_TEST

START_TEST(warnings_obey_their_options) {
    static const char *const cases[][2] = {
        {"#warning careful\n", "3:2: warning: #warning careful"},
        {"#define A 1\n#define A 2\n", "4:9: warning: the macro A is redefined"},
        {"#pragma OPENCL EXTENSION cl_amd_printf : enable\n", "cl_amd_printf is not available"},
        {"i / 0;", "divides by zero"},
        {"float f; g(&f);", "float * to int * needs a cast"},
        {"const int n = i; g(&n);", "drops a qualifier"},
        {"*p = 1e39f;", "too large for a float"},
        {"w + get_global_id(0);", "ulong is narrowed"},
        {"printf(\"%d\", get_global_id(0));", "use %ld"},
        {"int x __attribute__((shiny));", "unknown attribute shiny"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char source[512];
        struct unit *loud = accept_source(in_kernel(source, cases[i][0]), NULL);
        struct unit *quiet = accept_source(source, "-w");
        ASSERT_CONTAINS(unit_warnings(loud), cases[i][1]);
        ck_assert_str_eq(unit_warnings(quiet), "");
        reject_source(source, "-Werror", KILN_ERROR_COMPILE, "error (-Werror)");
        unit_destroy(loud);
        unit_destroy(quiet);
    }
}
END_TEST

void add_diagnostics(Suite *suite) {
    TCase *cases = test_case(suite, "diagnostics");
    tcase_add_test(cases, bad_programs_are_refused);
    tcase_add_test(cases, bad_statements_are_refused);
    tcase_add_test(cases, warnings_obey_their_options);
}
