/* Pages: each is one allocation under one buffer, mapped for good if the host is to reach it. */
#include "device.h"

#include <stdlib.h>

static VkDeviceAddress address_of(kiln_plugin_device *device, VkBuffer buffer) {
    const VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                            .buffer = buffer};
    return device->vk.GetBufferDeviceAddress(device->handle, &info);
}

/* Gives the type that it used. Arguments may go in any type that suits them. A device page never
 * falls back to a slower heap: the core makes room instead. */
static VkResult allocate_memory(kiln_plugin_device *device, enum memory_use use,
                                kiln_plugin_page *page, const VkMemoryType **out_type) {
    VkMemoryRequirements needs;
    device->vk.GetBufferMemoryRequirements(device->handle, page->buffer, &needs);
    const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    do {
        const int type = vulkan_memory_type(device->adapter, use, needs.memoryTypeBits);
        if (type < 0)
            break;
        needs.memoryTypeBits &= ~(1U << type);
        *out_type = &device->adapter->memory.memoryTypes[type];
        if (needs.size > device->adapter->memory.memoryHeaps[(*out_type)->heapIndex].size)
            continue;
        const VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           .pNext = &flags,
                                           .allocationSize = needs.size,
                                           .memoryTypeIndex = (uint32_t)type};
        result = device->vk.AllocateMemory(device->handle, &info, NULL, &page->memory);
    } while (result != VK_SUCCESS && use == MEMORY_ARGUMENTS);
    return result;
}

static VkResult back_buffer(kiln_plugin_device *device, enum memory_use use,
                            kiln_plugin_page *page) {
    const VkMemoryType *type = NULL;
    VkResult result = allocate_memory(device, use, page, &type);
    if (result != VK_SUCCESS)
        return result;
    const bool coherent = type->propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

    page->heap = type->heapIndex;
    page->needs_flushing = use == MEMORY_HOST && !coherent;
    result = device->vk.BindBufferMemory(device->handle, page->buffer, page->memory, 0);
    if (result == VK_SUCCESS && use != MEMORY_DEVICE)
        result =
            device->vk.MapMemory(device->handle, page->memory, 0, VK_WHOLE_SIZE, 0, &page->host);
    if (result != VK_SUCCESS)
        device->vk.FreeMemory(device->handle, page->memory, NULL);
    return result;
}

kiln_status vulkan_create_page(kiln_plugin_device *device, enum memory_use use, uint64_t bytes,
                               kiln_plugin_page **out_page, kiln_plugin_error *error) {
    *out_page = NULL;
    kiln_plugin_page *page = calloc(1, sizeof *page);
    if (!page)
        return kiln_kit_no_memory(error);
    const struct family *families = device->adapter->families;
    const uint32_t sharers[] = {families[ROLE_COMPUTE].index, families[ROLE_TRANSFER].index};
    const uint32_t sharer_count = adapter_role_count(device->adapter);
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = bytes,
        .sharingMode = sharer_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = sharer_count,
        .pQueueFamilyIndices = sharers,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VkResult result = device->vk.CreateBuffer(device->handle, &info, NULL, &page->buffer);
    if (result == VK_SUCCESS) {
        result = back_buffer(device, use, page);
        if (result != VK_SUCCESS)
            device->vk.DestroyBuffer(device->handle, page->buffer, NULL);
    }
    if (result != VK_SUCCESS) {
        free(page);
        return vulkan_fail(result, use == MEMORY_DEVICE ? "allocate memory" : "pin host memory",
                           error);
    }
    page->bytes = bytes;
    page->address = address_of(device, page->buffer);
    device->heap_bytes[page->heap] += bytes;
    *out_page = page;
    return KILN_OK;
}

kiln_status vulkan_allocate_page(kiln_plugin_device *device, kiln_page_kind kind, uint64_t bytes,
                                 kiln_plugin_page **out_page, void **out_host,
                                 kiln_plugin_error *error) {
    const kiln_status status = vulkan_create_page(
        device, kind == KILN_PAGE_HOST ? MEMORY_HOST : MEMORY_DEVICE, bytes, out_page, error);
    *out_host = status == KILN_OK ? (*out_page)->host : NULL;
    return status;
}

/* The buffer must have the usages that a page's has. */
kiln_status vulkan_import_page(kiln_plugin_device *device, uint64_t handle, uint64_t bytes,
                               kiln_plugin_page **out_page, kiln_plugin_error *error) {
    *out_page = NULL;
    VkBuffer buffer = (VkBuffer)handle;
    VkMemoryRequirements needs = {0};
    if (buffer)
        device->vk.GetBufferMemoryRequirements(device->handle, buffer, &needs);
    if (!buffer || bytes > needs.size)
        return kiln_kit_fail(error, KILN_ERROR_INVALID_ARGUMENT, 0,
                             "cannot import %llu bytes of a VkBuffer that has at most %llu",
                             (unsigned long long)bytes, (unsigned long long)needs.size);
    *out_page = malloc(sizeof **out_page);
    if (!*out_page)
        return kiln_kit_no_memory(error);
    **out_page =
        (kiln_plugin_page){.buffer = buffer, .address = address_of(device, buffer), .bytes = bytes};
    return KILN_OK;
}

void vulkan_free_page(kiln_plugin_device *device, kiln_plugin_page *page) {
    if (page->needs_flushing)
        vulkan_forget_ranges(device, page);
    if (page->memory) {
        device->vk.DestroyBuffer(device->handle, page->buffer, NULL);
        device->vk.FreeMemory(device->handle, page->memory, NULL);
        device->heap_bytes[page->heap] -= page->bytes;
    }
    free(page);
}

kiln_status vulkan_query_memory(kiln_plugin_device *device, uint64_t *out_total,
                                uint64_t *out_available, kiln_plugin_error *error) {
    (void)error;
    const struct adapter *adapter = device->adapter;
    const uint32_t heap = vulkan_device_heap(adapter);
    *out_total = adapter->memory.memoryHeaps[heap].size;
    uint64_t allowed = *out_total, used = device->heap_bytes[heap];
    if (adapter->has[EXTENSION_MEMORY_BUDGET]) {
        VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        VkPhysicalDeviceMemoryProperties2 memory = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
        adapter->instance->GetPhysicalDeviceMemoryProperties2(adapter->handle, &memory);
        allowed = budget.heapBudget[heap];
        used = budget.heapUsage[heap];
    }
    *out_available = allowed > used ? allowed - used : 0;
    return KILN_OK;
}
