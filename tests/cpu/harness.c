#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

kiln_plugin_entry_fn kiln_plugin_entry;

struct harness_log harness_log;

static void note_log(kiln_log_level level, const char *message) {
    if (level <= KILN_LOG_WARN)
        snprintf(harness_log.warning, sizeof harness_log.warning, "%s", message);
    harness_log.warnings += level <= KILN_LOG_WARN;
    harness_log.compiled += strstr(message, "now runs as compiled code") != NULL;
}

static void note_store(const uint64_t key[2], const void *data, size_t bytes) {
    (void)key;
    harness_log.stored += memmem(data, bytes, "\177ELF", 4) != NULL;
}

static bool read_setting(const char *name, char *out_text, size_t capacity) {
    return (size_t)snprintf(out_text, capacity, "%s", getenv(name)) < capacity;
}

void harness_open(struct harness *harness, const char *compiler) {
    static const kiln_plugin_host host = {sizeof host, KILN_PLUGIN_ABI_MAJOR, KILN_PLUGIN_ABI_MINOR,
                                          note_log, read_setting};
    setenv("KILN_CPU_COMPILER", compiler, 1);
    *harness =
        (struct harness){.info.size = sizeof harness->info, .target.size = sizeof harness->target};
    kiln_plugin_error *error = &harness->error;
    const kiln_plugin *plugin = harness->plugin = kiln_plugin_entry(&host, error);
    uint32_t count = 0;
    ASSERT_SLOT(harness, plugin->count_devices(&count, error));
    ASSERT_SLOT(harness, plugin->describe_device(0, &harness->info, &harness->target, error));
    ASSERT_SLOT(harness, plugin->open_device(0, &harness->device, error));
    ASSERT_SLOT(harness, plugin->create_stream(harness->device, &harness->stream, error));
}

void harness_close(struct harness *harness) {
    harness->plugin->destroy_stream(harness->device, harness->stream);
    harness->plugin->close_device(harness->device);
}

void harness_write(void *file, const void *data, size_t bytes) { fwrite(data, 1, bytes, file); }

char *harness_translate(struct harness *harness, const kiln_ir_kernel *kernel, size_t *out_bytes) {
    char *code = NULL;
    const kiln_plugin_sink sink = {harness_write, open_memstream(&code, out_bytes)};
    ASSERT_SLOT(harness,
                harness->plugin->translate(&harness->target, &kernel, 1, &sink, &harness->error));
    fclose(sink.context);
    return code;
}

kiln_plugin_kernel *harness_load(struct harness *harness, const kiln_ir_kernel *kernel) {
    size_t bytes = 0;
    char *data = harness_translate(harness, kernel, &bytes);
    const kiln_plugin_code code = {
        .size = sizeof code, .data = data, .bytes = bytes, .export_later = note_store};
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
        ASSERT_SLOT(harness, plugin->import_page(harness->device, (uintptr_t)launch->bindings[i], 1,
                                                 &places[i].page, error));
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
