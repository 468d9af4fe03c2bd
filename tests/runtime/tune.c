/* Autotuning. */
#include "runtime/runtime.h"

#include <math.h>
#include <stdio.h>

enum { CANDIDATES = 5 };

struct progress {
    size_t calls;
    kiln_status statuses[CANDIDATES];
    uint64_t ns[CANDIDATES];
};

static void note(void *context, size_t index, kiln_status status, uint64_t ns) {
    struct progress *progress = context;
    progress->calls++;
    progress->statuses[index] = status;
    progress->ns[index] = ns;
}

START_TEST(the_quickest_that_works_runs_once_and_is_remembered) {
    kiln_buffer *whole = test_words(test_client, WORDS + 3, 0), *x = NULL;
    ASSERT_OK(kiln_buffer_view(whole, 0, WORDS * 4, &x));
    kiln_candidate candidates[CANDIDATES] = {
        {work.spin, test_grid(WORDS + 64), KILN_ARGS(x, 0)},
        {work.spin, test_grid(WORDS), KILN_ARGS(x, 2000)},
        {work.spin, test_grid(WORDS), KILN_ARGS(x, 0)},
        {work.spin, test_grid(WORDS - 1), KILN_ARGS(x, 0)},
        {NULL},
    };
    struct progress progress = {0};
    size_t winner = 0, again = 0;
    ASSERT_OK(
        kiln_tune_launch(test_client, "spin", candidates, CANDIDATES, note, &progress, &winner));
    ck_assert_uint_eq(winner, progress.ns[1] <= progress.ns[2] ? 1 : 2);
    const kiln_status expected[] = {KILN_ERROR_OUT_OF_BOUNDS, KILN_OK, KILN_OK,
                                    KILN_ERROR_INVALID_ARGUMENT, KILN_ERROR_INVALID_ARGUMENT};
    ck_assert_mem_eq(progress.statuses, expected, sizeof expected);
    test_expect_words(test_client, x, 1);

    ASSERT_OK(
        kiln_tune_launch(test_client, "spin", candidates, CANDIDATES, note, &progress, &again));
    ck_assert(again == winner && progress.calls == CANDIDATES);

    /* A winner that cannot run on today's input is tuned again. */
    candidates[winner].grid.global[0]--;
    ASSERT_OK(kiln_tune_launch(test_client, "spin", candidates, CANDIDATES, NULL, NULL, &again));
    ck_assert_uint_eq(again, 3 - winner);
    ASSERT_FAILS(kiln_tune_launch(test_client, "spin", candidates, 1, NULL, NULL, NULL),
                 KILN_ERROR_OUT_OF_BOUNDS, "all 1 candidates failed");
    test_expect_words(test_client, x, 3);
    ck_assert_uint_eq(test_word(test_client, whole, WORDS), 0);
    kiln_buffer_release(x);
    kiln_buffer_release(whole);
}
END_TEST

/* Each way wastes time for `waste`, so that a wrong one can be made the quickest. */
static const char ways_source[] =
    "typedef struct { float3 far; int id; float tiny[2]; } body;\n"
    "uint idle(uint waste) {\n"
    "    uint bits = waste + 1;\n"
    "    for (uint i = 0; i < waste; i++) { bits ^= bits << 13; bits ^= bits >> 17; }\n"
    "    return bits != 0;\n"
    "}\n"
    "kernel void sum(global uint *out, global const uint *x, uint n, uint tile, uint waste) {\n"
    "    uint total = 0;\n"
    "    for (uint i = 0; i < n / tile * tile; i++) total += x[i];\n"
    "    out[0] = total * idle(waste);\n"
    "}\n"
    "kernel void bodies(global body *out, float far, float tiny, int pad) {\n"
    "    out[0].far = (float3)(1e6f, 1e30f, NAN) * (float3)(far, 1, 1);\n"
    "    ((global int *)out)[3] = pad;\n"
    "    out[0].tiny[1] = 1e-9f * tiny;\n"
    "}\n";

static size_t tune(const kiln_tuning *tuning) {
    size_t winner = SIZE_MAX;
    ASSERT_OK(kiln_tune(test_client, tuning, &winner));
    return winner;
}

static char last_reason[256];

static void note_reason(void *context, size_t index, kiln_status status, uint64_t ns) {
    note(context, index, status, ns);
    if (status != KILN_OK)
        snprintf(last_reason, sizeof last_reason, "%.255s", kiln_last_error());
}

START_TEST(one_with_other_results_is_dropped_however_quick) {
    kiln_kernel *sum = test_kernel(test_client, ways_source, "sum");
    kiln_buffer *x = test_words(test_client, 100, 3), *out = test_words(test_client, 1, 0),
                *other = test_words(test_client, 1, 0);
    const kiln_grid one = kiln_grid1(1, 1);
    const kiln_candidate ways[] = {{sum, one, KILN_ARGS(out, x, 100, 1, SPIN_ROUNDS)},
                                   {sum, one, KILN_ARGS(other, x, 100, 1, 0)},
                                   {sum, kiln_grid1(0, 1), KILN_ARGS(out, x, 100, 1, 0)},
                                   {sum, one, KILN_ARGS(out, x, 100, 64, 0)}};
    struct progress progress = {0};
    kiln_tuning tuning = {"sum", 4, ways, .progress = note_reason, .context = &progress};
    ck_assert_uint_eq(tune(&tuning), 0);
    const kiln_status expected[] = {KILN_OK, KILN_ERROR_KERNEL, KILN_ERROR_KERNEL,
                                    KILN_ERROR_KERNEL};
    ck_assert_mem_eq(progress.statuses, expected, sizeof expected);
    ck_assert_str_eq(last_reason,
                     "its results differ: out[0] is 192, but the first candidate gave 300");
    test_expect_words(test_client, out, 300);
    test_expect_words(test_client, other, 0);

    tuning.tolerance = INFINITY;
    tune(&tuning);
    ck_assert_mem_eq(progress.statuses, (kiln_status[4]){KILN_OK}, sizeof expected);
    kiln_buffer_release(x);
    kiln_buffer_release(out);
    kiln_buffer_release(other);
    kiln_kernel_release(sum);
}
END_TEST

START_TEST(a_known_winner_is_checked_against_each_call) {
    kiln_kernel *sum = test_kernel(test_client, ways_source, "sum");
    kiln_buffer *x = test_words(test_client, 128, 3), *out = test_words(test_client, 1, 0);
    const kiln_grid one = kiln_grid1(1, 1);
    for (int n = 128; n >= 100; n -= 28) {
        ASSERT_OK(kiln_write(test_client, out, 0, &(uint32_t){0}, 4));
        kiln_candidate ways[] = {{sum, one, KILN_ARGS(out, x, n, 1, SPIN_ROUNDS)},
                                 {sum, one, KILN_ARGS(out, x, n, 64, 0)}};
        const kiln_tuning tuning = {"sum in tiles", 2, ways};
        tune(&tuning);
        test_expect_words(test_client, out, 3 * (uint32_t)n);
        ways[0].args = ways[1].args = NULL;
        ck_assert_int_eq(kiln_tune(test_client, &tuning, NULL), KILN_ERROR_INVALID_ARGUMENT);
    }
    kiln_buffer_release(x);
    kiln_buffer_release(out);
    kiln_kernel_release(sum);
}
END_TEST

START_TEST(each_member_is_compared_on_its_own_scale) {
    kiln_kernel *bodies = test_kernel(test_client, ways_source, "bodies");
    kiln_buffer *out = test_words(test_client, 8, 0);
    const kiln_grid one = kiln_grid1(1, 1);
    const kiln_candidate ways[] = {{bodies, one, KILN_ARGS(out, 1, 1, 0)},
                                   {bodies, one, KILN_ARGS(out, 1, 1, 7)},
                                   {bodies, one, KILN_ARGS(out, 1.000002, 1.000002, 0)},
                                   {bodies, one, KILN_ARGS(out, 1.001, 1, 0)},
                                   {bodies, one, KILN_ARGS(out, 1.000002, 2, 0)}};
    static const struct {
        double tolerance;
        size_t agreeing;
    } cases[] = {{-1, 2}, {0, 3}, {0.01, 4}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct progress progress = {0};
        tune(&(kiln_tuning){"bodies", CANDIDATES, ways, .tolerance = cases[i].tolerance,
                            .progress = note_reason, .context = &progress});
        ck_assert_uint_eq(progress.calls, CANDIDATES);
        for (size_t k = 0; k < CANDIDATES; k++)
            ck_assert_int_eq(progress.statuses[k],
                             k < cases[i].agreeing ? KILN_OK : KILN_ERROR_KERNEL);
    }
    ck_assert_ptr_nonnull(strstr(last_reason, "out[0].tiny[1] is 1.99999994e-09, but"));
    kiln_buffer_release(out);
    kiln_kernel_release(bodies);
}
END_TEST

struct steps {
    struct progress progress;
    uint32_t second_step; /* way 1 is right if this is 5 */
};

/* Way 0 is slow. Both launch several kernels. */
static kiln_status take_steps(void *context, size_t index, kiln_client *client,
                              kiln_buffer *const *results) {
    const struct steps *steps = context;
    const kiln_grid all = test_grid(WORDS);
    ASSERT_OK(kiln_launch(client, work.spin, all, KILN_ARGS(results[0], 0)));
    for (int i = 0; index == 0 && i < 4; i++) {
        kiln_buffer *scratch = test_words(client, WORDS, 0);
        ASSERT_OK(kiln_launch(client, work.spin, all, KILN_ARGS(scratch, 2000)));
        kiln_buffer_release(scratch);
    }
    return kiln_launch(client, work.step, all,
                       KILN_ARGS(results[0], index ? steps->second_step : 5));
}

START_TEST(a_callback_makes_several_launches_and_is_compared_again_when_revised) {
    kiln_buffer *x = test_words(test_client, WORDS, 1);
    struct steps steps = {.second_step = 5};
    kiln_tuning tuning = {"steps", 2, .run = take_steps, .progress = note, .context = &steps};
    ASSERT_FAILS(kiln_tune(test_client, &tuning, NULL), KILN_ERROR_INVALID_ARGUMENT, "results");
    tuning.results = &(kiln_tuning_result){x, KILN_TYPE_U32};
    tuning.result_count = 1;
    const size_t winner = tune(&tuning);
    ck_assert(steps.progress.calls == 2 && steps.progress.statuses[1] == KILN_OK);
    test_expect_words(test_client, x, test_step(2, 5));

    ck_assert_uint_eq(tune(&tuning), winner);
    steps.second_step = 6;
    tuning.revision++;
    ck_assert_uint_eq(tune(&tuning), 0);
    ck_assert_uint_eq(steps.progress.calls, winner ? 4 : 2);
    test_expect_words(test_client, x, test_step(test_step(test_step(2, 5) + 1, 5) + 1, 5));
    kiln_buffer_release(x);
}
END_TEST

static const char kinds_source[] =
    "struct hidden;\n"
    "kernel void untyped(global void *x, int n) { *(global int *)x = n; }\n"
    "kernel void opaque(global struct hidden *x, int n) { *(global int *)x = n; }\n"
    "kernel void picture(write_only image1d_t x, int n) { write_imageui(x, 0, n); }\n";

START_TEST(results_of_every_kind_are_compared) {
    static const char *const names[] = {"untyped", "opaque", "picture"};
    kiln_kernel *kernel = test_kernel(test_client, kinds_source, names[_i]);
    kiln_buffer *x = test_words(test_client, 4, 0);
    kiln_tensor *pixels = NULL;
    ASSERT_OK(kiln_tensor_wrap(x, KILN_TYPE_U32, 1, (uint64_t[]){4}, NULL, &pixels));
    const kiln_arg out = _i == 2 ? kiln_image(pixels, 0) : kiln_arg_buffer(x);
    const kiln_candidate ways[] = {{kernel, kiln_grid1(1, 1), KILN_ARGS(out, 1)},
                                   {kernel, kiln_grid1(1, 1), KILN_ARGS(out, 2)}};
    struct progress progress = {0};
    tune(&(kiln_tuning){"kinds", 2, ways, .progress = note, .context = &progress});
    ck_assert(progress.statuses[0] == KILN_OK && progress.statuses[1] == KILN_ERROR_KERNEL);
    kiln_tensor_release(pixels);
    kiln_buffer_release(x);
    kiln_kernel_release(kernel);
}
END_TEST

START_TEST(one_that_strays_is_dropped_in_every_mode_but_contain) {
    static const kiln_checks modes[] = {KILN_CHECKS_OFF, KILN_CHECKS_WARN, KILN_CHECKS_CONTAIN};
    const kiln_program_desc desc = {
        .source = "kernel void k(global int *x, int n) { x[0] = x[n]; }", .checks = modes[_i]};
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    ASSERT_OK(kiln_program_create_with(test_client, &desc, &program));
    ASSERT_OK(kiln_program_kernel(program, "k", &kernel));
    kiln_buffer *x = test_words(test_client, 1, 0);
    const kiln_candidate ways[] = {{kernel, kiln_grid1(1, 1), KILN_ARGS(x, 0)},
                                   {kernel, kiln_grid1(1, 1), KILN_ARGS(x, 1)}};
    struct progress progress = {0};
    tune(&(kiln_tuning){"strays", 2, ways, .progress = note, .context = &progress});
    ck_assert_int_eq(progress.statuses[1],
                     modes[_i] == KILN_CHECKS_CONTAIN ? KILN_OK : KILN_ERROR_OUT_OF_BOUNDS);
    kiln_buffer_release(x);
    kiln_kernel_release(kernel);
    kiln_program_release(program);
}
END_TEST

/* Only the second way works, so that a winner that is forgotten must be tried again. */
static kiln_status count_call(void *calls, size_t index, kiln_client *client,
                              kiln_buffer *const *results) {
    (void)client, (void)results;
    ++*(size_t *)calls;
    return index ? KILN_OK : KILN_ERROR_UNSUPPORTED;
}

START_TEST(many_winners_are_remembered_at_once) {
    enum { KEYS = 200 };
    size_t calls = 0;
    for (size_t i = 0; i < 2 * KEYS; i++) {
        char key[32];
        snprintf(key, sizeof key, "key %zu", i % KEYS);
        calls = i == KEYS ? 0 : calls;
        tune(&(kiln_tuning){key, 2, .run = count_call, .results = &(kiln_tuning_result){0},
                            .result_count = 1, .context = &calls});
    }
    ck_assert_uint_eq(calls, KEYS);
}
END_TEST

void add_tune_tests(TCase *tests) {
    tcase_add_loop_test(tests, results_of_every_kind_are_compared, 0, 3);
    tcase_add_loop_test(tests, one_that_strays_is_dropped_in_every_mode_but_contain, 0, 3);
    tcase_add_test(tests, many_winners_are_remembered_at_once);
    tcase_add_test(tests, the_quickest_that_works_runs_once_and_is_remembered);
    tcase_add_test(tests, one_with_other_results_is_dropped_however_quick);
    tcase_add_test(tests, a_known_winner_is_checked_against_each_call);
    tcase_add_test(tests, each_member_is_compared_on_its_own_scale);
    tcase_add_test(tests, a_callback_makes_several_launches_and_is_compared_again_when_revised);
}
