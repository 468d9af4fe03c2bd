/* Programs that were built with older and newer headers, and what kiln.h promises of every call. */
#include "support/test.h"

#include <stdio.h>

static const char source[] = "kernel void k(global int *x) { *x = VALUE; }";

static int run_once(kiln_program *program, const kiln_launch_options *options, size_t size) {
    kiln_kernel *kernel = NULL;
    kiln_buffer *buffer = NULL;
    int value = 0;
    ASSERT_OK(kiln_program_kernel(program, "k", &kernel));
    ASSERT_OK(kiln_buffer_create(test_client, &value, sizeof value, &buffer));
    if (kiln_launch_sized(test_client, kernel, kiln_grid1(1, 0), KILN_ARGS(buffer), options, size))
        value = -1;
    else
        ASSERT_OK(kiln_read(test_client, buffer, 0, &value, sizeof value));
    kiln_buffer_release(buffer);
    kiln_kernel_release(kernel);
    return value;
}

START_TEST(the_version_is_the_same_in_each_form) {
    char text[32];
    snprintf(text, sizeof text, "%d.%d.%d", KILN_VERSION_MAJOR, KILN_VERSION_MINOR,
             KILN_VERSION_PATCH);
    ck_assert_str_eq(text, KILN_VERSION);
    ck_assert_str_eq(text, kiln_version());
}
END_TEST

START_TEST(a_shorter_struct_is_used_only_as_far_as_it_reaches) {
    const kiln_program_desc desc = {source, .options = "-DVALUE=7", .checks = 99};
    const kiln_launch_options options = {.indirect = (kiln_buffer *)&desc};
    kiln_program *program = NULL;
    ASSERT_OK(kiln_program_create_sized(test_client, &desc, offsetof(kiln_program_desc, checks),
                                        &program));
    ck_assert_int_eq(run_once(program, &options, offsetof(kiln_launch_options, indirect)), 7);
    kiln_program_release(program);

    kiln_memory_stats stats = {.bytes_host = 99};
    ASSERT_OK(
        kiln_memory_usage_sized(test_client, &stats, offsetof(kiln_memory_stats, bytes_host)));
    ck_assert(stats.bytes_budget > 0 && stats.bytes_host == 99);
}
END_TEST

START_TEST(a_later_field_is_refused_only_where_it_is_set) {
    struct {
        kiln_program_desc known;
        uint64_t later;
    } desc = {{source, .options = "-DVALUE=7"}, 1};
    struct {
        kiln_launch_options known;
        uint64_t later;
    } options = {0};
    kiln_program *program = NULL;
    ASSERT_FAILS(kiln_program_create_sized(test_client, &desc.known, sizeof desc, &program),
                 KILN_ERROR_UNSUPPORTED, "install a newer Kiln");
    desc.later = 0;
    ASSERT_OK(kiln_program_create_sized(test_client, &desc.known, sizeof desc, &program));
    ck_assert_int_eq(run_once(program, &options.known, sizeof options), 7);
    options.later = 1;
    ck_assert_int_eq(run_once(program, &options.known, sizeof options), -1);
    ck_assert_ptr_nonnull(strstr(kiln_last_error(), "kiln_launch_options"));
    kiln_program_release(program);
}
END_TEST

START_TEST(a_later_figure_reads_zero) {
    struct {
        kiln_memory_stats known;
        uint64_t later;
    } stats = {.later = 99};
    ASSERT_OK(kiln_memory_usage_sized(test_client, &stats.known, sizeof stats));
    ck_assert(stats.known.bytes_budget > 0 && stats.later == 0);
}
END_TEST

START_TEST(a_program_keeps_no_pointer_of_its_descriptor) {
    char texts[][96] = {"#include \"a.h\"\nkernel void k(global int *x) { x[0] = x[VALUE]; }",
                        "main.cl", "a.h", "#define VALUE OPTION", "-DOPTION=7"};
    const kiln_source_file file = {texts[2], texts[3], strlen(texts[3])};
    const kiln_program_desc desc = {texts[0], .path = texts[1], .options = texts[4], .files = &file,
                                    .file_count = 1};
    kiln_program *program = NULL;
    ASSERT_OK(kiln_program_create_with(test_client, &desc, &program));
    memset(texts, '?', sizeof texts);
    kiln_kernel *kernel = NULL;
    ASSERT_OK(kiln_program_kernel(program, "k", &kernel));
    ASSERT_OK(kiln_launch(test_client, kernel, kiln_grid1(1, 0), KILN_ARGS((kiln_buffer *)NULL)));
    ASSERT_FAILS(kiln_sync(test_client), KILN_ERROR_OUT_OF_BOUNDS, "main.cl:2:");
    ck_assert_ptr_nonnull(strstr(kiln_last_error(), "kernel k read x[7]"));
    kiln_clear_error(test_client);
    kiln_kernel_release(kernel);
    kiln_program_release(program);
}
END_TEST

START_TEST(a_device_opens_by_its_id) {
    kiln_device_id id = kiln_client_device(test_client)->id;
    kiln_client *client = NULL;
    ASSERT_OK(kiln_client_open_device(id, &client));
    ck_assert_ptr_eq(client, test_client);
    kiln_client_release(client);
    id.index = 9;
    ASSERT_FAILS(kiln_client_open_device(id, &client), KILN_ERROR_UNAVAILABLE, "no device cpu:9");
    ck_assert_ptr_null(client);
    ASSERT_FAILS(kiln_client_open_device((kiln_device_id){0}, &client), KILN_ERROR_INVALID_ARGUMENT,
                 "names no backend");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("abi");
    TCase *tests = test_case(suite, "versions");
    tcase_add_test(tests, the_version_is_the_same_in_each_form);
    tcase_add_test(tests, a_shorter_struct_is_used_only_as_far_as_it_reaches);
    tcase_add_test(tests, a_later_field_is_refused_only_where_it_is_set);
    tcase_add_test(tests, a_later_figure_reads_zero);
    tcase_add_test(tests, a_program_keeps_no_pointer_of_its_descriptor);
    tcase_add_test(tests, a_device_opens_by_its_id);
    return test_run_on_backend(suite);
}
