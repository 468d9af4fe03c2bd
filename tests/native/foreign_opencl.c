/* A program that uses OpenCL's own API, in Kiln's context. */
#include "native/native.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

const struct foreign foreign = {
    "opencl",
    1 << KILN_NATIVE_INSTANCE | 1 << KILN_NATIVE_DEVICE | 1 << KILN_NATIVE_CONTEXT |
        1 << KILN_NATIVE_STREAM,
    {{"opencl", .code = "kernel void affine(" AFFINE_PARAMETERS ") {"
                        "    const size_t i = get_global_id(0);"
                        "    to[i] = factor * from[i] + addend + more.w;"
                        "}"}},
    "kernel void reverse(global uint *words, local uint *block) {"
    "    const size_t i = get_local_id(0);"
    "    block[i] = block[12 + i] = words[i];"
    "    barrier(CLK_LOCAL_MEM_FENCE);"
    "    words[i] = block[7 - i] + block[19 - i];"
    "}",
};

kiln_native_memory foreign_allocate(size_t bytes) {
    cl_mem buffer = clCreateBuffer((cl_context)handle_of(test_client, KILN_NATIVE_CONTEXT),
                                   CL_MEM_READ_WRITE, bytes, NULL, NULL);
    ck_assert_ptr_nonnull(buffer);
    return (kiln_native_memory){(uintptr_t)buffer, 0, bytes};
}

void foreign_free(kiln_native_memory memory) {
    ck_assert_int_eq(clReleaseMemObject((cl_mem)memory.handle), CL_SUCCESS);
}

void foreign_copy(kiln_client *client, kiln_native_memory to, kiln_native_memory from) {
    ck_assert_int_eq(clEnqueueCopyBuffer((cl_command_queue)handle_of(client, KILN_NATIVE_STREAM),
                                         (cl_mem)from.handle, (cl_mem)to.handle, from.offset,
                                         to.offset, from.bytes, 0, NULL, NULL),
                     CL_SUCCESS);
}

START_TEST(an_import_must_fit_its_cl_mem) {
    kiln_native_memory memory = foreign_allocate(256);
    kiln_buffer *buffer = NULL;
    memory.offset = 1;
    ASSERT_FAILS(kiln_buffer_import(test_client, memory, NULL, NULL, &buffer),
                 KILN_ERROR_INVALID_ARGUMENT, "has 256");
    foreign_free(memory);
}
END_TEST

void foreign_add_tests(TCase *tests) { tcase_add_test(tests, an_import_must_fit_its_cl_mem); }
