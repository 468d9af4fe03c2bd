/* The driver is opened at run time, so that this builds with no toolkit and starts with no GPU. */
#include "native/native.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *driver_function(const char *name) {
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    ck_assert_msg(function, "the driver has no %s", name);
    return function;
}

/* `types` is the parameter list, in brackets. */
#define CU(name, types, ...)                                                                       \
    ck_assert_int_eq(((int(*) types)driver_function(#name))(__VA_ARGS__),                          \
                     0) // NOLINT(bugprone-macro-parentheses)

#define PTX_HEADER ".version 6.0\n.target sm_50\n.address_size 64\n"

static const char affine[] =
    PTX_HEADER ".visible .entry affine(.param .u32 factor, .param .u64 to, .param .u32 addend,\n"
               "                       .param .align 16 .b8 more[16], .param .u64 from) {\n"
               "    .reg .u32 a, b, c; .reg .u64 offset, address;\n"
               "    mov.u32 a, %ctaid.x; mov.u32 b, %ntid.x; mov.u32 c, %tid.x;\n"
               "    mad.lo.u32 a, a, b, c; mul.wide.u32 offset, a, 4;\n"
               "    ld.param.u64 address, [from]; add.u64 address, address, offset;\n"
               "    ld.global.u32 a, [address];\n"
               "    ld.param.u32 b, [factor]; ld.param.u32 c, [addend]; mad.lo.u32 a, a, b, c;\n"
               "    ld.param.u32 b, [more+12]; add.u32 a, a, b;\n"
               "    ld.param.u64 address, [to]; add.u64 address, address, offset;\n"
               "    st.global.u32 [address], a; ret;\n"
               "}\n";

static const char reverse[] =
    PTX_HEADER ".extern .shared .align 16 .b8 block[];\n"
               ".visible .entry reverse(.param .u64 words) {\n"
               "    .reg .u32 a, b, item, start; .reg .u64 address;\n"
               "    mov.u32 item, %tid.x; mov.u32 start, block;\n"
               "    ld.param.u64 address, [words]; mad.wide.u32 address, item, 4, address;\n"
               "    ld.global.u32 a, [address]; mad.lo.u32 b, item, 4, start;\n"
               "    st.shared.u32 [b], a; st.shared.u32 [b+48], a;\n"
               "    bar.sync 0;\n"
               "    xor.b32 item, item, 7; mad.lo.u32 start, item, 4, start;\n"
               "    ld.shared.u32 a, [start]; ld.shared.u32 b, [start+48]; add.u32 a, a, b;\n"
               "    st.global.u32 [address], a; ret;\n"
               "}\n";

const struct foreign foreign = {
    "cuda",
    1 << KILN_NATIVE_DEVICE | 1 << KILN_NATIVE_CONTEXT | 1 << KILN_NATIVE_STREAM,
    {{"cuda", .code = affine}},
    reverse,
};

static void make_current(uint64_t context) { CU(cuCtxSetCurrent, (uint64_t), context); }

static uint64_t current_context(void) {
    uint64_t context = 0;
    CU(cuCtxGetCurrent, (uint64_t *), &context);
    return context;
}

kiln_native_memory foreign_allocate(size_t bytes) {
    kiln_native_memory memory = {.bytes = bytes};
    make_current(handle_of(test_client, KILN_NATIVE_CONTEXT));
    CU(cuMemAlloc_v2, (uint64_t *, size_t), &memory.handle, bytes);
    return memory;
}

void foreign_free(kiln_native_memory memory) { CU(cuMemFree_v2, (uint64_t), memory.handle); }

void foreign_copy(kiln_client *client, kiln_native_memory to, kiln_native_memory from) {
    make_current(handle_of(client, KILN_NATIVE_CONTEXT));
    CU(cuMemcpyDtoDAsync_v2, (uint64_t, uint64_t, size_t, uint64_t), to.handle + to.offset,
       from.handle + from.offset, from.bytes, handle_of(client, KILN_NATIVE_STREAM));
}

START_TEST(the_context_is_the_primary_one) {
    uint64_t primary = 0;
    CU(cuDevicePrimaryCtxRetain, (uint64_t *, int), &primary,
       handle_of(test_client, KILN_NATIVE_DEVICE));
    ck_assert_uint_eq(handle_of(test_client, KILN_NATIVE_CONTEXT), primary);
}
END_TEST

/* The caller has none, and then one of its own. */
START_TEST(the_callers_context_is_left_as_found) {
    uint64_t own = 0;
    if (_i)
        CU(cuCtxCreate_v2, (uint64_t *, unsigned, int), &own, 0,
           handle_of(test_client, KILN_NATIVE_DEVICE));
    make_current(own);
    expect_affine(affine_kernel("", foreign.affine[0], AFFINE_PARAMETERS));
    ck_assert_uint_eq(current_context(), own);
    ASSERT_OK(kiln_memory_cleanup(test_client));
    ck_assert_uint_eq(current_context(), own);
    if (own)
        CU(cuCtxDestroy_v2, (uint64_t), own);
}
END_TEST

#ifdef PTXAS
START_TEST(a_cubin_runs_like_its_ptx) {
    static char cubin[1 << 16];
    char path[] = "/tmp/kiln-cubin-XXXXXX", command[1024];
    FILE *file = fdopen(mkstemp(path), "w");
    ck_assert(file && fputs(affine, file) >= 0 && fclose(file) == 0);
    snprintf(command, sizeof command, "'%s' -arch=%s %s -o %s", PTXAS,
             kiln_client_device(test_client)->chip, path, path);
    ck_assert_int_eq(system(command), 0);
    ck_assert_ptr_nonnull(file = fopen(path, "rb"));
    const size_t bytes = fread(cubin, 1, sizeof cubin, file);
    fclose(file);
    remove(path);
    ck_assert_mem_eq(cubin, "\177ELF", 4);
    expect_affine(
        affine_kernel("", (kiln_native_kernel){"cuda", NULL, cubin, bytes}, AFFINE_PARAMETERS));
}
END_TEST
#endif

void foreign_add_tests(TCase *tests) {
    tcase_add_test(tests, the_context_is_the_primary_one);
    tcase_add_loop_test(tests, the_callers_context_is_left_as_found, 0, 2);
#ifdef PTXAS
    tcase_add_test(tests, a_cubin_runs_like_its_ptx);
#endif
}
