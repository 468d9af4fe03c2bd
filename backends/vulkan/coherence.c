/* Makes host pages that are not coherent behave as if they were.
 *
 * Kernels never bind such pages, so copies are all that touch them. Both ranges of a copy are
 * flushed before it is submitted. The one it writes is stale in the host's cache until the batch
 * has ended, and is invalidated before any poll or wait says so. */
#include "device.h"

#include <stdlib.h>

struct stale_range {
    const kiln_plugin_page *page;
    const kiln_plugin_stream *stream;
    uint64_t value;
    VkMappedMemoryRange range;
};

static VkMappedMemoryRange whole_atoms(const kiln_plugin_device *device, kiln_plugin_place place,
                                       uint64_t bytes) {
    const uint64_t atom = device->adapter->base.properties.limits.nonCoherentAtomSize;
    const uint64_t start = place.offset / atom * atom;
    const uint64_t end = (place.offset + bytes + atom - 1) / atom * atom;
    return (VkMappedMemoryRange){.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = place.page->memory,
                                 .offset = start,
                                 .size = end - start};
}

static VkResult note_stale(kiln_plugin_device *device, struct stale_range stale) {
    VkResult result = VK_SUCCESS;
    pthread_mutex_lock(&device->stale_lock);
    if (device->stale_count == device->stale_capacity) {
        const size_t capacity = 2 * device->stale_capacity + 16;
        struct stale_range *grown = realloc(device->stale, capacity * sizeof *grown);
        if (grown) {
            device->stale = grown;
            device->stale_capacity = capacity;
        } else {
            result = VK_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    if (result == VK_SUCCESS)
        device->stale[device->stale_count++] = stale;
    pthread_mutex_unlock(&device->stale_lock);
    return result;
}

VkResult vulkan_flush_batch(kiln_plugin_device *device, kiln_plugin_stream *stream,
                            struct batch batch, uint64_t value) {
    VkResult result = VK_SUCCESS;
    for (size_t i = 0; i < batch.count && result == VK_SUCCESS; i++) {
        const kiln_command *command = batch_at(batch, i);
        if (command->kind != KILN_COMMAND_COPY)
            continue;
        const bool writes_host = command->copy.to.page->needs_flushing;
        const kiln_plugin_place place = writes_host ? command->copy.to : command->copy.from;
        if (!place.page->needs_flushing)
            continue;
        const VkMappedMemoryRange range = whole_atoms(device, place, command->copy.bytes);
        result = device->vk.FlushMappedMemoryRanges(device->handle, 1, &range);
        if (result == VK_SUCCESS && writes_host)
            result = note_stale(device, (struct stale_range){place.page, stream, value, range});
    }
    return result;
}

VkResult vulkan_invalidate_finished(kiln_plugin_device *device) {
    VkResult result = VK_SUCCESS;
    pthread_mutex_lock(&device->stale_lock);
    for (size_t i = device->stale_count; i-- > 0 && result == VK_SUCCESS;) {
        struct stale_range *stale = &device->stale[i];
        uint64_t reached = 0;
        result =
            device->vk.GetSemaphoreCounterValue(device->handle, stale->stream->timeline, &reached);
        if (result != VK_SUCCESS || reached < stale->value)
            continue;
        result = device->vk.InvalidateMappedMemoryRanges(device->handle, 1, &stale->range);
        if (result == VK_SUCCESS)
            *stale = device->stale[--device->stale_count];
    }
    pthread_mutex_unlock(&device->stale_lock);
    return result;
}

void vulkan_forget_ranges(kiln_plugin_device *device, const void *page_or_stream) {
    pthread_mutex_lock(&device->stale_lock);
    for (size_t i = device->stale_count; i-- > 0;) {
        struct stale_range *stale = &device->stale[i];
        if (stale->page == page_or_stream || stale->stream == page_or_stream)
            *stale = device->stale[--device->stale_count];
    }
    pthread_mutex_unlock(&device->stale_lock);
}
