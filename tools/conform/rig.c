/* Drives a plugin as the core would. */
#include "rig.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void rig_succeeded(const struct rig *rig, const char *slot, kiln_status status) {
    REQUIRE(status == KILN_OK, slot, "must accept a valid call, but gave %s: %.1000s",
            kiln_status_name(status), rig->error.message);
}

static void log_message(kiln_log_level level, const char *message) {
    if (level <= KILN_LOG_WARN)
        fprintf(stderr, "%s\n", message);
}

static bool read_setting(const char *name, char *out_text, size_t capacity) {
    const char *value = secure_getenv(name);
    return (size_t)snprintf(out_text, capacity, "%s", value ? value : "") < capacity;
}

static void load_table(struct rig *rig, const char *path) {
    static const kiln_plugin_host host = {sizeof host, KILN_PLUGIN_ABI_MAJOR, KILN_PLUGIN_ABI_MINOR,
                                          log_message, read_setting};
    conform_enter("kiln_plugin_entry");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    kiln_plugin_entry_fn *entry = library ? dlsym(library, "kiln_plugin_entry") : NULL;
    REQUIRE(entry, "kiln_plugin_entry", "must be exported: %s", dlerror());
    const kiln_plugin *table = entry(&host, &rig->error);
    REQUIRE(table, "kiln_plugin_entry", "must give the table: %.1000s", rig->error.message);
    memcpy(&rig->table, table, table->size < sizeof *table ? table->size : sizeof *table);
    rig->plugin = &rig->table;
}

void rig_open(struct rig *rig, const char *path, uint32_t index) {
    load_table(rig, path);
    uint32_t count = 0;
    conform_enter("count_devices");
    rig_succeeded(rig, "count_devices", rig->plugin->count_devices(&count, &rig->error));
    REQUIRE(index < count, "count_devices", "must find the same devices in each process");
    rig->info.size = sizeof rig->info;
    rig->target.size = sizeof rig->target;
    conform_enter("describe_device");
    rig_succeeded(rig, "describe_device",
                  rig->plugin->describe_device(index, &rig->info, &rig->target, &rig->error));
    conform_enter("open_device");
    rig_succeeded(rig, "open_device", rig->plugin->open_device(index, &rig->device, &rig->error));
}

void rig_close(struct rig *rig) {
    if (!rig->plugin)
        return;
    if (rig->step)
        DESTROY(rig, unload_kernel, rig->step);
    conform_enter("close_device");
    rig->plugin->close_device(rig->device);
}

void rig_start_case(struct rig *rig) {
    for (size_t i = 0; i < COUNT_OF(rig->lanes); i++) {
        rig->lanes[i].value = 0;
        CALL(rig, create_stream, &rig->lanes[i].stream);
    }
}

void rig_end_case(struct rig *rig) {
    for (size_t i = 0; i < COUNT_OF(rig->lanes); i++)
        rig_finish(rig, &rig->lanes[i]);
    for (size_t i = 0; i < COUNT_OF(rig->lanes); i++)
        DESTROY(rig, destroy_stream, rig->lanes[i].stream);
    while (rig->kernel_count)
        DESTROY(rig, unload_kernel, rig->kernels[--rig->kernel_count]);
    while (rig->page_count)
        DESTROY(rig, free_page, rig->pages[--rig->page_count]);
}

bool rig_claims(const struct rig *rig, kiln_command_kind kind) {
    if (!(rig->info.commands >> kind & 1))
        conform_skip("the command is not claimed");
    return rig->info.commands >> kind & 1;
}

/* ---- Memory ---- */

struct memory rig_page(struct rig *rig, kiln_page_kind kind, uint64_t bytes) {
    struct memory memory = {0};
    void *host = NULL;
    CALL(rig, allocate_page, kind, (bytes + 127) / 128 * 128, &memory.page, &host);
    REQUIRE(memory.page, "allocate_page", "must give a page");
    if (kind == KILN_PAGE_HOST) {
        REQUIRE(host, "allocate_page", "must give a host page's address");
        REQUIRE((uintptr_t)host % 128 == 0, "allocate_page",
                "a page starts at a multiple of 128 (it is at %p)", host);
        memory.host = host;
    }
    rig->pages[rig->page_count++] = memory.page;
    return memory;
}

kiln_plugin_page *rig_upload(struct rig *rig, const void *data, uint64_t bytes) {
    const struct memory staging = rig_page(rig, KILN_PAGE_HOST, bytes);
    kiln_plugin_page *page = rig_page(rig, KILN_PAGE_DEVICE, bytes).page;
    memcpy(staging.host, data, bytes);
    const kiln_command command = copy_command(place(page, 0), place(staging.page, 0), bytes);
    rig_submit(rig, rig->lanes, &command, 1);
    return page;
}

void *rig_download(struct rig *rig, kiln_plugin_place from, uint64_t bytes) {
    const struct memory staging = rig_page(rig, KILN_PAGE_HOST, bytes);
    const kiln_command command = copy_command(place(staging.page, 0), from, bytes);
    rig_submit(rig, rig->lanes, &command, 1);
    rig_finish(rig, rig->lanes);
    return staging.host;
}

void rig_expect(struct rig *rig, kiln_plugin_page *page, const void *expected, uint64_t bytes,
                const char *slot, const char *rule) {
    conform_same(rig_download(rig, place(page, 0), bytes), expected, bytes, slot, rule);
}

/* ---- Commands ---- */

void rig_submit(struct rig *rig, struct lane *lane, const kiln_command *commands, size_t count) {
    lane->value += 1 + count;
    CALL(rig, submit, lane->stream, commands, count, sizeof *commands, lane->value);
}

void rig_finish(struct rig *rig, struct lane *lane) {
    uint64_t reached = 0;
    if (lane->value)
        CALL(rig, wait, lane->stream, lane->value, KILN_FOREVER);
    CALL(rig, poll, lane->stream, &reached);
    REQUIRE(reached == lane->value, "poll",
            "after a wait for the last batch it gives that batch's value (%llu, not %llu)",
            (unsigned long long)reached, (unsigned long long)lane->value);
}

kiln_command copy_command(kiln_plugin_place to, kiln_plugin_place from, uint64_t bytes) {
    return (kiln_command){KILN_COMMAND_COPY, KILN_COMMAND_FLAG_BARRIER, .copy = {to, from, bytes}};
}

kiln_command fill_command(kiln_plugin_place to, uint64_t bytes, uint32_t word) {
    return (kiln_command){KILN_COMMAND_FILL, KILN_COMMAND_FLAG_BARRIER, .fill = {to, bytes, word}};
}

kiln_command launch_command(kiln_plugin_kernel *kernel, const kiln_plugin_place *bindings,
                            const void *scalars, uint32_t groups) {
    return (kiln_command){KILN_COMMAND_LAUNCH, KILN_COMMAND_FLAG_BARRIER,
                          .launch = {kernel, bindings, scalars, .groups = {groups, 1, 1}}};
}

/* ---- Kernels ---- */

static void write_blob(void *context, const void *data, size_t bytes) {
    struct blob *blob = context;
    /* The room is always the next power of two, which leaves a NUL at the end. */
    if (!blob->data || (blob->bytes ^ (blob->bytes + bytes)) > blob->bytes) {
        char *grown =
            conform_allocate((size_t)2 << (63 - __builtin_clzll((blob->bytes + bytes) | 1)));
        if (blob->data)
            memcpy(grown, blob->data, blob->bytes);
        blob->data = grown;
    }
    if (bytes)
        memcpy(blob->data + blob->bytes, data, bytes);
    blob->bytes += bytes;
}

kiln_plugin_sink rig_sink(struct blob *blob) { return (kiln_plugin_sink){write_blob, blob}; }

struct blob rig_translate(struct rig *rig, const kiln_ir_kernel *const *kernels, size_t count) {
    struct blob blob = {0};
    const kiln_plugin_sink sink = rig_sink(&blob);
    conform_enter("translate");
    rig_succeeded(rig, "translate",
                  rig->plugin->translate(&rig->target, kernels, count, &sink, &rig->error));
    REQUIRE(blob.bytes > 0, "translate", "must write code");
    return blob;
}

kiln_plugin_kernel *rig_load_code(struct rig *rig, const kiln_ir_kernel *ir, kiln_code_kind kind,
                                  struct blob blob) {
    kiln_plugin_code code = {.size = sizeof code,
                             .kind = kind,
                             .data = blob.data,
                             .bytes = blob.bytes,
                             .name = ir->name,
                             .binding_count = ir->binding_count,
                             .scalar_bytes = ir->scalar_bytes};
    memcpy(code.group_size, ir->group_size, sizeof code.group_size);
    for (size_t i = 0; i < ir->object_count; i++)
        if (ir->objects[i].space == KILN_IR_SPACE_LOCAL)
            code.local_bytes += (ir->objects[i].bytes + 15) & ~15U;
    kiln_plugin_kernel *kernel = NULL;
    kiln_plugin_kernel_info info = {.size = sizeof info};
    CALL(rig, load_kernel, &code, &kernel, &info);
    rig->kernels[rig->kernel_count++] = kernel;
    const uint32_t items = ir->group_size[0] * ir->group_size[1] * ir->group_size[2];
    return info.max_group_items && info.max_group_items < items ? NULL : kernel;
}

kiln_plugin_kernel *rig_load(struct rig *rig, const struct builder *builder) {
    const kiln_ir_kernel *ir = &builder->ir;
    kiln_plugin_kernel *kernel =
        rig_load_code(rig, ir, KILN_CODE_TRANSLATED, rig_translate(rig, &ir, 1));
    REQUIRE(kernel, "load_kernel", "must allow %s its small group", ir->name);
    return kernel;
}

void rig_run(struct rig *rig, const struct builder *builder, kiln_plugin_page *const *pages,
             const void *scalars, uint32_t groups) {
    kiln_plugin_place bindings[MAX_OBJECTS];
    for (size_t i = 0; i < builder->ir.binding_count; i++)
        bindings[i] = place(pages[i], 0);
    const kiln_command command = launch_command(rig_load(rig, builder), bindings, scalars, groups);
    rig_submit(rig, rig->lanes, &command, 1);
}

struct builder *step_kernel(void) {
    struct builder *b = build_kernel("kiln_step", STEP_WORDS, 2, 4);
    b->objects[1].flags = KILN_IR_OBJECT_READ;
    const uint32_t id = build_global_id(b);
    const uint32_t old = build_load(b, KILN_IR_I32, build_element(b, 1, id, 4), 0);
    const uint32_t tripled = build_with(b, KILN_IR_MUL, old, 3);
    const uint32_t sum = build_binary(b, KILN_IR_ADD, tripled, build_argument(b, KILN_IR_I32, 0));
    build_store(b, build_element(b, 0, id, 4), 0, sum);
    return b;
}

kiln_command step_command(struct rig *rig, kiln_plugin_place to, kiln_plugin_place from,
                          uint32_t addend, uint32_t groups) {
    if (!rig->step) {
        rig->step = rig_load(rig, step_kernel());
        rig->kernel_count--;
    }
    struct {
        kiln_plugin_place bindings[2];
        uint32_t addend;
    } *arguments = conform_allocate(sizeof *arguments);
    arguments->bindings[0] = to;
    arguments->bindings[1] = from;
    arguments->addend = addend;
    return launch_command(rig->step, arguments->bindings, &arguments->addend, groups);
}

void step_on_host(void *to, const void *from, uint32_t addend, uint32_t groups) {
    for (size_t i = 0; i < (size_t)groups * STEP_WORDS; i++)
        ((uint32_t *)to)[i] = 3 * ((const uint32_t *)from)[i] + addend;
}
