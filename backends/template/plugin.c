/* A complete Kiln backend with the required slots only. Copy this folder to start your own;
 * docs/backends.md walks through it.
 *
 * Its "device" is memory from malloc and one thread that interprets kernels. It claims nothing
 * optional, so the core supplies everything else. Each "Your driver" comment marks a place to put
 * real calls. */
#include <kiln/kit/interpreter.h>
#include <kiln/kit/queue.h>
#include <kiln/kit/support.h>
#include <kiln/plugin.h>

#include <inttypes.h>
#include <stdlib.h>

static const uint64_t memory_bytes = (uint64_t)2 << 30;
enum { PAGE_ALIGNMENT = 128 };

/* The core holds pointers to these, and never looks inside. */

struct kiln_plugin_device {
    kiln_kit_queue *queue;
    uint64_t used_bytes; /* only serial slots touch it, so it needs no lock */
};

struct kiln_plugin_page {
    char *memory;
    uint64_t device_bytes; /* 0 for a host page */
};

struct kiln_plugin_kernel {
    kiln_kit_program *program;
};

/* ---- Finding devices ---- */

/* Your driver: open it here with kiln_kit_load_driver, which says why it is missing. */
static kiln_status count_devices(uint32_t *out_count, kiln_plugin_error *error) {
    (void)error;
    *out_count = 1;
    return KILN_OK;
}

static kiln_status describe_device(uint32_t index, kiln_plugin_device_info *out_info,
                                   kiln_target *out_target, kiln_plugin_error *error) {
    (void)index, (void)error;
    const kiln_plugin_device_info info = {
        .kind = KILN_DEVICE_SOFTWARE,
        .name = "Template device",
        .vendor = "Kiln",
        .driver = "1",
        .memory_bytes = memory_bytes,
        .max_page_bytes = memory_bytes / 2,
        .page_granularity = PAGE_ALIGNMENT,
        .compute_units = 1,
        .max_groups = {65535, 65535, 65535},
    };
    /* No feature and no optional operation: the core lowers or refuses whatever needs one. */
    const kiln_target target = {
        .max_group_items = 256,
        .max_group_size = {256, 256, 64},
        .max_local_bytes = 32 << 10,
        .max_argument_bytes = 4096,
    };
    /* The core may be older or newer than this plugin, so never assign these structs whole. */
    KILN_PLUGIN_FILL(out_info, &info);
    KILN_PLUGIN_FILL(out_target, &target);
    return KILN_OK;
}

/* ---- Memory. The core cuts pages into buffers, and evicts them when they do not fit. ---- */

/* Your driver: allocate device memory, or host memory that the device can copy to and from. */
static kiln_status allocate_page(kiln_plugin_device *device, kiln_page_kind kind, uint64_t bytes,
                                 kiln_plugin_page **out_page, void **out_host,
                                 kiln_plugin_error *error) {
    const uint64_t device_bytes = kind == KILN_PAGE_DEVICE ? bytes : 0;
    if (device_bytes > memory_bytes - device->used_bytes)
        return kiln_kit_fail(error, KILN_ERROR_OUT_OF_MEMORY, 0,
                             "the device has no room for %" PRIu64 " bytes", bytes);
    kiln_plugin_page *page = malloc(sizeof *page);
    char *memory = aligned_alloc(PAGE_ALIGNMENT, bytes);
    if (!page || !memory) {
        free(page);
        free(memory);
        return kiln_kit_no_memory(error);
    }
    *page = (kiln_plugin_page){memory, device_bytes};
    device->used_bytes += device_bytes;
    *out_page = page;
    if (kind == KILN_PAGE_HOST)
        *out_host = memory;
    return KILN_OK;
}

static void free_page(kiln_plugin_device *device, kiln_plugin_page *page) {
    device->used_bytes -= page->device_bytes;
    free(page->memory);
    free(page);
}

static kiln_status query_memory(kiln_plugin_device *device, uint64_t *out_total,
                                uint64_t *out_available, kiln_plugin_error *error) {
    (void)error;
    *out_total = memory_bytes;
    *out_available = memory_bytes - device->used_bytes;
    return KILN_OK;
}

/* Your driver: drop spare command buffers and the like. */
static void cleanup_memory(kiln_plugin_device *device) { (void)device; }

/* ---- Kernels ---- */

/* Your driver: compile what `translate` wrote. */
static kiln_status load_kernel(kiln_plugin_device *device, const kiln_plugin_code *code,
                               kiln_plugin_kernel **out_kernel, kiln_plugin_kernel_info *out_info,
                               kiln_plugin_error *error) {
    (void)device, (void)out_info;
    kiln_plugin_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return kiln_kit_no_memory(error);
    const kiln_status status =
        kiln_kit_program_load(code->data, code->bytes, &kernel->program, error);
    if (status == KILN_OK)
        *out_kernel = kernel;
    else
        free(kernel);
    return status;
}

static void unload_kernel(kiln_plugin_device *device, kiln_plugin_kernel *kernel) {
    (void)device;
    kiln_kit_program_destroy(kernel->program);
    free(kernel);
}

static kiln_kit_launch_size measure_launch(const kiln_plugin_kernel *kernel) {
    const kiln_ir_kernel *ir = kiln_kit_program_kernel(kernel->program);
    return (kiln_kit_launch_size){ir->binding_count, ir->scalar_bytes};
}

/* ---- Commands. They run on the queue's thread, in order, so they may block. ---- */

static char *address_of(kiln_plugin_place place) { return place.page->memory + place.offset; }

/* Your driver: set the arguments, and run the grid. */
static kiln_status launch(const kiln_command *command, kiln_plugin_error *error) {
    const kiln_plugin_kernel *kernel = command->launch.kernel;
    const uint32_t *groups = command->launch.groups;
    void *bindings[KILN_KIT_MAX_BINDINGS];
    for (uint32_t i = 0; i < measure_launch(kernel).binding_count; i++)
        bindings[i] = address_of(command->launch.bindings[i]);
    const kiln_kit_launch grid = {
        bindings, command->launch.scalars, {groups[0], groups[1], groups[2]}};
    void *scratch =
        aligned_alloc(KILN_KIT_SCRATCH_ALIGNMENT, kiln_kit_program_scratch_bytes(kernel->program));
    if (!scratch)
        return kiln_kit_no_memory(error);
    const kiln_status status = kiln_kit_program_run(
        kernel->program, &grid, 0, (uint64_t)groups[0] * groups[1] * groups[2], scratch, error);
    free(scratch);
    return status;
}

/* A plugin that claims no optional command gets only these two kinds. */
static kiln_status run_command(kiln_plugin_device *device, const kiln_command *command,
                               kiln_plugin_error *error) {
    (void)device;
    if (command->kind == KILN_COMMAND_LAUNCH)
        return launch(command, error);
    memcpy(address_of(command->copy.to), address_of(command->copy.from), command->copy.bytes);
    return KILN_OK;
}

/* ---- The device and its streams ---- */

/* The kit's queue turns blocking calls into streams. If your driver has queues and fences of its
 * own, write `submit`, `poll` and `wait` on those instead. */
static kiln_status open_device(uint32_t index, kiln_plugin_device **out_device,
                               kiln_plugin_error *error) {
    (void)index;
    kiln_plugin_device *device = calloc(1, sizeof *device);
    if (!device)
        return kiln_kit_no_memory(error);
    const kiln_kit_queue_desc desc = {
        .device = device, .run = run_command, .measure = measure_launch};
    const kiln_status status = kiln_kit_queue_create(&desc, &device->queue, error);
    if (status == KILN_OK)
        *out_device = device;
    else
        free(device);
    return status;
}

static void close_device(kiln_plugin_device *device) {
    kiln_kit_queue_destroy(device->queue);
    free(device);
}

static kiln_status create_stream(kiln_plugin_device *device, kiln_plugin_stream **out_stream,
                                 kiln_plugin_error *error) {
    return kiln_kit_queue_create_stream(device->queue, out_stream, error);
}

static const kiln_plugin table = {
    .size = sizeof table,
    .abi_major = KILN_PLUGIN_ABI_MAJOR,
    .abi_minor = KILN_PLUGIN_ABI_MINOR,
    .name = "template",
    .count_devices = count_devices,
    .describe_device = describe_device,
    .open_device = open_device,
    .close_device = close_device,
    .allocate_page = allocate_page,
    .free_page = free_page,
    .query_memory = query_memory,
    .cleanup_memory = cleanup_memory,
    .create_stream = create_stream,
    .destroy_stream = kiln_kit_queue_destroy_stream,
    /* Your driver: kiln_kit_print_opencl, kiln_kit_emit_spirv, or a code generator of your own. */
    .translate = kiln_kit_interpreter_translate,
    .load_kernel = load_kernel,
    .unload_kernel = unload_kernel,
    .submit = kiln_kit_queue_submit,
    .poll = kiln_kit_queue_poll,
    .wait = kiln_kit_queue_wait,
};

KILN_PLUGIN_ENTRY(template) { return &table; }
