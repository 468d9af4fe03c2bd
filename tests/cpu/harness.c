#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

kiln_plugin_entry_fn kiln_plugin_entry;

static void print_log(kiln_log_level level, const char *message) {
    if (level <= KILN_LOG_WARN)
        ck_abort_msg("%s", message);
}

void harness_open(struct harness *harness, const char *compiler) {
    static const kiln_plugin_host host = {sizeof host, KILN_PLUGIN_ABI_MAJOR, KILN_PLUGIN_ABI_MINOR,
                                          print_log};
    setenv("KILN_CPU_COMPILER", compiler, 1);
    *harness = (struct harness){.target.size = sizeof harness->target};
    kiln_plugin_error *error = &harness->error;
    const kiln_plugin *plugin = harness->plugin = kiln_plugin_entry(&host, error);
    uint32_t count = 0;
    kiln_plugin_device_info info = {.size = sizeof info};
    ASSERT_SLOT(harness, plugin->count_devices(&count, error));
    ASSERT_SLOT(harness, plugin->describe_device(0, &info, &harness->target, error));
    ASSERT_SLOT(harness, plugin->open_device(0, &harness->device, error));
    ASSERT_SLOT(harness, plugin->create_stream(harness->device, &harness->stream, error));
}

void harness_close(struct harness *harness) {
    harness->plugin->destroy_stream(harness->device, harness->stream);
    harness->plugin->close_device(harness->device);
}

static void write_to_file(void *file, const void *data, size_t bytes) {
    fwrite(data, 1, bytes, file);
}

char *harness_translate(struct harness *harness, const kiln_ir_kernel *kernel, size_t *out_bytes) {
    char *code = NULL;
    const kiln_plugin_sink sink = {write_to_file, open_memstream(&code, out_bytes)};
    ASSERT_SLOT(harness,
                harness->plugin->translate(&harness->target, &kernel, 1, &sink, &harness->error));
    fclose(sink.context);
    return code;
}

kiln_plugin_kernel *harness_load(struct harness *harness, const kiln_ir_kernel *kernel) {
    size_t bytes = 0;
    char *data = harness_translate(harness, kernel, &bytes);
    const kiln_plugin_code code = {.size = sizeof code, .data = data, .bytes = bytes};
    kiln_plugin_kernel_info info = {.size = sizeof info};
    kiln_plugin_kernel *loaded = NULL;
    ASSERT_SLOT(harness, harness->plugin->load_kernel(harness->device, &code, &loaded, &info,
                                                      &harness->error));
    free(data);
    return loaded;
}

kiln_status harness_launch(struct harness *harness, kiln_plugin_kernel *kernel,
                           const kiln_kit_launch *launch, size_t binding_count) {
    const kiln_plugin *plugin = harness->plugin;
    kiln_plugin_error *error = &harness->error;
    kiln_plugin_place places[4] = {0};
    for (size_t i = 0; i < binding_count; i++) {
        void *host = NULL;
        ASSERT_SLOT(harness, plugin->import_page(harness->device, (uintptr_t)launch->bindings[i], 1,
                                                 &places[i].page, &host, error));
    }
    kiln_command command = {.launch = {kernel, places, launch->scalars}};
    memcpy(command.launch.groups, launch->groups, sizeof launch->groups);
    uint64_t value = ++harness->submitted;
    ASSERT_SLOT(harness, plugin->submit(harness->device, harness->stream, &command, 1,
                                        sizeof command, value, error));
    ASSERT_SLOT(harness,
                plugin->wait(harness->device, harness->stream, value, KILN_FOREVER, error));
    for (size_t i = 0; i < binding_count; i++)
        plugin->free_page(harness->device, places[i].page);
    return plugin->poll(harness->device, harness->stream, &value, error);
}
