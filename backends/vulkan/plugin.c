/* The Vulkan backend's table, its list of devices, and opening and closing one. */
#include "device.h"

#include <kiln/kit/spirv.h>
#include <stdlib.h>

enum { MAX_ADAPTERS = 64 };

/* Written by count_devices alone. */
static struct instance instance;
static struct adapter *adapters[MAX_ADAPTERS];
static void (*log_message)(kiln_log_level level, const char *message);

static kiln_status count_devices(uint32_t *out_count, kiln_plugin_error *error) {
    *out_count = 0;
    kiln_status status = vulkan_create_instance(&instance, error);
    if (status != KILN_OK)
        return status;
    VkPhysicalDevice handles[MAX_ADAPTERS];
    uint32_t count = MAX_ADAPTERS;
    const VkResult result = instance.EnumeratePhysicalDevices(instance.handle, &count, handles);
    if (result < 0 || count == 0)
        return kiln_kit_fail(error, KILN_ERROR_UNAVAILABLE, result,
                             "no Vulkan driver found a device; install the GPU's Vulkan driver, or "
                             "set KILN_BACKEND=cpu");
    for (size_t i = 0; i < count; i++) {
        struct adapter *adapter = calloc(1, sizeof *adapter);
        if (!adapter)
            return kiln_kit_no_memory(error);
        status = vulkan_inspect(&instance, handles[i], adapter, error);
        if (status == KILN_OK) {
            adapters[(*out_count)++] = adapter;
        } else {
            log_message(KILN_LOG_INFO, error->message);
            free(adapter);
        }
    }
    return *out_count ? KILN_OK : status;
}

static kiln_status describe_device(uint32_t index, kiln_plugin_device_info *out_info,
                                   kiln_target *out_target, kiln_plugin_error *error) {
    (void)error;
    vulkan_describe(adapters[index], out_info, out_target);
    return KILN_OK;
}

static void close_device(kiln_plugin_device *device) {
    if (device->copier)
        vulkan_unload_kernel(device, device->copier);
    vulkan_cleanup_memory(device);
    vulkan_free_timers(device);
    for (size_t role = 0; role < ROLE_COUNT; role++)
        if (device->engines[role].command_pool)
            device->vk.DestroyCommandPool(device->handle, device->engines[role].command_pool, NULL);
    if (device->layout)
        device->vk.DestroyPipelineLayout(device->handle, device->layout, NULL);
    if (device->handle)
        instance.DestroyDevice(device->handle, NULL);
    pthread_mutex_destroy(&device->stale_lock);
    free(device->stale);
    free(device);
}

static VkResult set_up_engine(kiln_plugin_device *device, struct family family,
                              struct engine *engine) {
    for (uint32_t i = 0; i < family.queue_count; i++)
        device->vk.GetDeviceQueue(device->handle, family.index, i, &engine->queues[i].handle);
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = family.index};
    return device->vk.CreateCommandPool(device->handle, &pool, NULL, &engine->command_pool);
}

static kiln_status set_up_device(kiln_plugin_device *device, kiln_plugin_error *error) {
    const struct adapter *adapter = device->adapter;
    VkDevice handle = VK_NULL_HANDLE;
    VkResult result = vulkan_create_device(adapter, &handle);
    if (result != VK_SUCCESS)
        return vulkan_fail(result, "open the device", error);
    device->handle = handle;
    const kiln_status status = vulkan_load_device(&instance, handle, &device->vk, error);
    if (status != KILN_OK)
        return status;
    result = vulkan_create_layout(device, VK_NULL_HANDLE, &device->layout);
    for (size_t role = 0; role < adapter_role_count(adapter) && result == VK_SUCCESS; role++)
        result = set_up_engine(device, adapter->families[role], &device->engines[role]);
    return result == VK_SUCCESS ? vulkan_load_copier(device, error)
                                : vulkan_fail(result, "set up the device", error);
}

static kiln_status open_device(uint32_t index, kiln_plugin_device **out_device,
                               kiln_plugin_error *error) {
    *out_device = NULL;
    kiln_plugin_device *device = malloc(sizeof *device);
    if (!device)
        return kiln_kit_no_memory(error);
    *device = (kiln_plugin_device){.adapter = adapters[index],
                                   .is_coherent = vulkan_host_pages_are_coherent(adapters[index]),
                                   .stale_lock = PTHREAD_MUTEX_INITIALIZER};
    const kiln_status status = set_up_device(device, error);
    if (status == KILN_OK)
        *out_device = device;
    else
        close_device(device);
    return status;
}

static kiln_status native_handle(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                 kiln_native_kind kind, uint64_t *out_handle,
                                 kiln_plugin_error *error) {
    switch (kind) {
    case KILN_NATIVE_INSTANCE: *out_handle = (uintptr_t)instance.handle; return KILN_OK;
    case KILN_NATIVE_DEVICE: *out_handle = (uintptr_t)device->adapter->handle; return KILN_OK;
    case KILN_NATIVE_CONTEXT: *out_handle = (uintptr_t)device->handle; return KILN_OK;
    case KILN_NATIVE_QUEUE_FAMILY:
        *out_handle = device->adapter->families[ROLE_COMPUTE].index;
        return KILN_OK;
    case KILN_NATIVE_STREAM: return vulkan_share_queue(device, stream, out_handle, error);
    }
    return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0, "Vulkan has no native handle of kind %d",
                         kind);
}

static uint64_t native_page(kiln_plugin_device *device, kiln_plugin_page *page) {
    (void)device;
    return (uint64_t)page->buffer;
}

KILN_PLUGIN_ENTRY(vulkan) {
    static const kiln_plugin table = {
        .size = sizeof table,
        .abi_major = KILN_PLUGIN_ABI_MAJOR,
        .abi_minor = KILN_PLUGIN_ABI_MINOR,
        .name = "vulkan",
        .priority = 200,
        .count_devices = count_devices,
        .describe_device = describe_device,
        .open_device = open_device,
        .close_device = close_device,
        .allocate_page = vulkan_allocate_page,
        .free_page = vulkan_free_page,
        .query_memory = vulkan_query_memory,
        .cleanup_memory = vulkan_cleanup_memory,
        .create_stream = vulkan_create_stream,
        .destroy_stream = vulkan_destroy_stream,
        .translate = kiln_kit_emit_spirv,
        .load_kernel = vulkan_load_kernel,
        .unload_kernel = vulkan_unload_kernel,
        .submit = vulkan_submit,
        .poll = vulkan_poll,
        .wait = vulkan_wait,
        .describe_target = vulkan_describe_target,
        .export_kernel = vulkan_export_kernel,
        .create_timer = vulkan_create_timer,
        .read_timer = vulkan_read_timer,
        .destroy_timer = vulkan_destroy_timer,
        .create_graph = vulkan_create_graph,
        .update_graph = vulkan_update_graph,
        .destroy_graph = vulkan_destroy_graph,
        .native_handle = native_handle,
        .native_page = native_page,
        .import_page = vulkan_import_page,
        .load_native_kernel = vulkan_load_native_kernel,
    };
    log_message = host->log;
    return &table;
}
