/* For the suites that run on a device. */
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

kiln_client *test_client;

int test_run_on_backend(Suite *suite) {
    const kiln_status status = kiln_client_open(NULL, &test_client);
    if (status != KILN_OK) {
        printf("%s\n", kiln_last_error());
        srunner_free(srunner_create(suite));
        return status == KILN_ERROR_UNAVAILABLE ? TEST_SKIPPED : 1;
    }
    const kiln_device_info *device = kiln_client_device(test_client);
    printf("on %s (%s)\n", device->selector, device->name);
    setenv("CK_FORK", "no", 1);
    const int result = test_run(suite);
    kiln_client_release(test_client);
    return result;
}

kiln_kernel *test_kernel(kiln_client *client, const char *source, const char *name) {
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    ASSERT_OK(kiln_program_create(client, source, NULL, &program));
    ASSERT_OK(kiln_program_kernel(program, name, &kernel));
    kiln_program_release(program);
    return kernel;
}
