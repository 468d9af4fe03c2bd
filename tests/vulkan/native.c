/* Native SPIR-V and the native queue, through the plugin's slots. */
#include "support/test.h"

#include <dlfcn.h>
#include <kiln/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#include "addresses_comp.h"
#include "descriptors_comp.h"
#include "uniform_comp.h"

enum { ITEMS = 16, FROM = 256, BYTES = 512 };

static const kiln_plugin *plugin;
static kiln_plugin_device *device;
static kiln_plugin_stream *stream;
static kiln_plugin_page *page, *staging;
static uint32_t *words;
static uint64_t value;
static kiln_plugin_error error;

#define SLOT(slot, ...)                                                                            \
    ck_assert_msg(plugin->slot(device, __VA_ARGS__, &error) == KILN_OK, "%s", error.message)

static void submit(kiln_command command) {
    command.flags = KILN_COMMAND_FLAG_BARRIER;
    SLOT(submit, stream, &command, 1, sizeof command, ++value);
}

static void upload_counting(void) {
    for (uint32_t i = 0; i < BYTES / 4; i++)
        words[i] = i;
    submit((kiln_command){KILN_COMMAND_COPY, .copy = {{page}, {staging}, BYTES}});
}

static void download(void) {
    submit((kiln_command){KILN_COMMAND_COPY, .copy = {{staging}, {page}, BYTES}});
    SLOT(wait, stream, value, KILN_FOREVER);
}

/* (factor, to, addend, more, from) */
static kiln_plugin_code code_of(bool with_descriptors) {
    static const kiln_plugin_parameter parameters[] = {
        {false, 20, 4}, {true, 0}, {false, 16, 4}, {false, 0, 16}, {true, 1}};
    return (kiln_plugin_code){.size = sizeof(kiln_plugin_code),
                              .kind = KILN_CODE_NATIVE,
                              .data = with_descriptors ? descriptors_comp : addresses_comp,
                              .bytes = with_descriptors ? sizeof descriptors_comp
                                                        : sizeof addresses_comp,
                              .name = "main",
                              .group_size = {8, 1, 1},
                              .binding_count = 2,
                              .scalar_bytes = 24,
                              .parameters = parameters,
                              .parameter_count = 5};
}

START_TEST(a_native_kernel_gets_its_arguments) {
    const kiln_plugin_code code = code_of(_i);
    kiln_plugin_kernel *kernel = NULL;
    SLOT(load_native_kernel, &code, &kernel, &(kiln_plugin_kernel_info){8});
    _Alignas(8) const uint32_t scalars[] = {0, 0, 0, 1000, 7, 3};
    const kiln_plugin_place bindings[] = {{page, 0}, {page, FROM}};
    upload_counting();
    submit((kiln_command){.launch = {kernel, bindings, scalars, .groups = {ITEMS / 8, 1, 1}}});
    download();
    for (uint32_t i = 0; i < BYTES / 4; i++)
        ck_assert_uint_eq(words[i], i < ITEMS ? 3 * (FROM / 4 + i) + 1007 : i);
    plugin->unload_kernel(device, kernel);
}
END_TEST

static void assert_refused(kiln_plugin_code code, kiln_status status, const char *text) {
    kiln_plugin_kernel *kernel = NULL;
    ck_assert_int_eq(
        plugin->load_native_kernel(device, &code, &kernel, &(kiln_plugin_kernel_info){8}, &error),
        status);
    ck_assert_msg(!text || strstr(error.message, text), "%s", error.message);
}

START_TEST(wrong_code_is_refused_before_the_driver_sees_it) {
    kiln_plugin_code code = code_of(false);
    while (code.bytes-- > 0)
        assert_refused(code, KILN_ERROR_COMPILE, NULL);
    code.data = (const uint32_t[8]){'#'};
    code.bytes = 32;
    assert_refused(code, KILN_ERROR_COMPILE, "not a binary SPIR-V module");
    code = code_of(false);
    code.name = "mai";
    assert_refused(code, KILN_ERROR_NOT_FOUND, "no compute shader \"mai\"");
    code = code_of(false);
    code.group_size[0] = 16;
    assert_refused(code, KILN_ERROR_INVALID_ARGUMENT, "local size of 8 on axis 0");
    code = code_of(false);
    code.local_bytes = 64;
    assert_refused(code, KILN_ERROR_UNSUPPORTED, "dynamic local memory");
    code = code_of(false);
    code.parameters = &(kiln_plugin_parameter){false, 0, 1024};
    code.parameter_count = 1;
    assert_refused(code, KILN_ERROR_UNSUPPORTED, "take 1024 bytes");
    code = code_of(true);
    code.binding_count = 1;
    assert_refused(code, KILN_ERROR_INVALID_ARGUMENT, "uses binding 1");
    code = code_of(true);
    code.parameter_count = 3;
    assert_refused(code, KILN_ERROR_INVALID_ARGUMENT,
                   "32 bytes of push constants, but its signature fills 8");
    code = code_of(true);
    code.data = uniform_comp;
    code.bytes = sizeof uniform_comp;
    assert_refused(code, KILN_ERROR_UNSUPPORTED, "uniform block");
}
END_TEST

static uint64_t handle_of(kiln_native_kind kind) {
    uint64_t handle = 0;
    SLOT(native_handle, stream, kind, &handle);
    return handle;
}

/* The user records no barrier, so the validation layer checks those that the plugin adds. */
START_TEST(work_on_the_native_queue_runs_between_batches) {
    upload_counting();
    VkDevice context = (VkDevice)handle_of(KILN_NATIVE_CONTEXT);
    VkCommandPool pool = VK_NULL_HANDLE;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    const VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                               .queueFamilyIndex =
                                                   (uint32_t)handle_of(KILN_NATIVE_QUEUE_FAMILY)};
    ck_assert_int_eq(vkCreateCommandPool(context, &pool_info, NULL, &pool), VK_SUCCESS);
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = pool, .commandBufferCount = 1};
    ck_assert_int_eq(vkAllocateCommandBuffers(context, &one, &commands), VK_SUCCESS);
    vkBeginCommandBuffer(commands,
                         &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    vkCmdFillBuffer(commands, (VkBuffer)plugin->native_page(device, page), 4, 8, 99);
    vkEndCommandBuffer(commands);
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    ck_assert_int_eq(vkQueueSubmit((VkQueue)handle_of(KILN_NATIVE_STREAM), 1, &info, NULL),
                     VK_SUCCESS);
    download();
    ck_assert_mem_eq(words, ((const uint32_t[]){0, 99, 99, 3}), 16);
    vkDestroyCommandPool(context, pool, NULL);
}
END_TEST

START_TEST(an_import_must_fit_its_buffer) {
    kiln_plugin_page *imported = NULL;
    const uint64_t handles[] = {0, plugin->native_page(device, page)};
    for (size_t i = 0; i < 2; i++)
        ck_assert_int_eq(plugin->import_page(device, handles[i], 1 << 30, &imported, &error),
                         KILN_ERROR_INVALID_ARGUMENT);
}
END_TEST

static void ignore(kiln_log_level level, const char *message) {
    (void)level;
    (void)message;
}

static kiln_status set_up(void) {
    static const kiln_plugin_host host = {sizeof host, KILN_PLUGIN_ABI_MAJOR, 0, ignore};
    kiln_plugin_entry_fn *entry =
        dlsym(dlopen("../lib/kiln/libkiln-vulkan.so", RTLD_NOW), "kiln_plugin_entry");
    plugin = entry(&host, &error);
    uint32_t count = 0;
    void *mapped = NULL;
    const bool failed =
        plugin->count_devices(&count, &error) || plugin->open_device(0, &device, &error) ||
        plugin->create_stream(device, &stream, &error) ||
        plugin->allocate_page(device, KILN_PAGE_DEVICE, BYTES, &page, &mapped, &error) ||
        plugin->allocate_page(device, KILN_PAGE_HOST, BYTES, &staging, &mapped, &error);
    words = mapped;
    return failed ? error.status : KILN_OK;
}

int main(void) {
    if (set_up() != KILN_OK) {
        puts(error.message);
        return error.status == KILN_ERROR_UNAVAILABLE ? TEST_SKIPPED : 1;
    }
    setenv("CK_FORK", "no", 1);
    Suite *suite = suite_create("vulkan");
    TCase *tests = test_case(suite, "native");
    tcase_add_loop_test(tests, a_native_kernel_gets_its_arguments, 0, 2);
    tcase_add_test(tests, wrong_code_is_refused_before_the_driver_sees_it);
    tcase_add_test(tests, work_on_the_native_queue_runs_between_batches);
    tcase_add_test(tests, an_import_must_fit_its_buffer);
    return test_run(suite);
}
