/* Plain host memory. The CPU's streams have no handle, so foreign work starts with a sync. */
#include "native/native.h"

#include <stdlib.h>

const struct foreign foreign = {"cpu"};

kiln_native_memory foreign_allocate(size_t bytes) {
    return (kiln_native_memory){(uintptr_t)calloc(1, bytes), 0, bytes};
}

void foreign_free(kiln_native_memory memory) { free((void *)memory.handle); }

void foreign_copy(kiln_client *client, kiln_native_memory to, kiln_native_memory from) {
    ASSERT_OK(kiln_sync(client));
    memcpy((char *)to.handle + to.offset, (const char *)from.handle + from.offset, from.bytes);
}

START_TEST(the_cpu_has_no_native_kernels) {
    const kiln_native_kernel native = {"cpu", "nothing", "code", .parameters = "int n"};
    const kiln_program_desc desc = {"", .native_kernels = &native, .native_kernel_count = 1};
    kiln_program *program = NULL;
    ASSERT_FAILS(kiln_program_create_with(test_client, &desc, &program), KILN_ERROR_UNSUPPORTED,
                 "no native kernels");
}
END_TEST

void foreign_add_tests(TCase *tests) { tcase_add_test(tests, the_cpu_has_no_native_kernels); }
