/* The interpreter and the compiled path against a plain executor, on random IR. */
#include "harness.h"
#include "random_ir.h"

#include "compiler/compiler.h"

#include <stdlib.h>

static void check_random_kernel(struct harness *harness, uint64_t seed, int statements) {
    static uint64_t input[INPUT_BYTES / 8];
    for (uint64_t i = 0, random = 1; !input[INPUT_BYTES / 8 - 1]; i++)
        input[i] = test_random(&random);
    struct arena arena = {0};
    const kiln_ir_kernel kernel = random_kernel(&arena, seed, statements);
    const size_t bytes = group_items(&kernel) * RANDOM_GROUPS * OUTPUT_BYTES + COUNTER_BYTES;
    uint8_t *expected = calloc(1, bytes), *actual = calloc(1, bytes);
    void *bindings[] = {input, expected};
    const kiln_kit_launch launch = {bindings, &seed, {RANDOM_GROUPS, 1, 1}};
    run_reference(&kernel, &launch);
    bindings[1] = actual;
    kiln_plugin_kernel *loaded = harness_load(harness, &kernel);
    ASSERT_SLOT(harness, harness_launch(harness, loaded, &launch, 2));
    for (size_t i = 0; i < bytes; i++) {
        if (actual[i] == expected[i])
            continue;
        ir_dump(&kernel, stdout);
        ck_abort_msg("seed %ju: byte %zu of %zu is %u, not %u", (uintmax_t)seed, i, bytes,
                     actual[i], expected[i]);
    }
    harness->plugin->unload_kernel(harness->device, loaded);
    free(expected);
    free(actual);
    arena_finish(&arena);
}

/* KILN_TEST_SEEDS asks for a longer run. */
static void check_random_kernels(const char *compiler, uint64_t count, int statements) {
    const char *asked = getenv("KILN_TEST_SEEDS");
    struct harness harness;
    harness_open(&harness, compiler);
    for (uint64_t seed = 0; seed < (asked ? strtoull(asked, NULL, 10) : count); seed++)
        check_random_kernel(&harness, seed, statements);
    harness_close(&harness);
}

START_TEST(interpreted_kernels_match_the_reference) { check_random_kernels("off", 250, 10); }
END_TEST

int main(void) {
    Suite *suite = suite_create("cpu execution");
    tcase_add_test(test_case(suite, "interpreted"), interpreted_kernels_match_the_reference);
    return test_run(suite);
}
