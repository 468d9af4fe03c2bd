/* A program that uses Vulkan's own API, on Kiln's device. */
#include "native/native.h"

#include <vulkan/vulkan_core.h>

#include "addresses_comp.h"
#include "descriptors_comp.h"

#define VK(call) ck_assert_int_eq(call, VK_SUCCESS)

const struct foreign foreign = {
    "vulkan",
    1 << KILN_NATIVE_INSTANCE | 1 << KILN_NATIVE_DEVICE | 1 << KILN_NATIVE_CONTEXT |
        1 << KILN_NATIVE_STREAM | 1 << KILN_NATIVE_QUEUE_FAMILY,
    {{"vulkan", NULL, addresses_comp, sizeof addresses_comp, "main"},
     {"vulkan", NULL, descriptors_comp, sizeof descriptors_comp, "main"}},
};

static VkDevice device(void) { return (VkDevice)handle_of(test_client, KILN_NATIVE_CONTEXT); }

/* The memory behind each buffer that is alive. */
static struct owned {
    VkBuffer buffer;
    VkDeviceMemory memory;
} owned[16];

static struct owned *find(VkBuffer buffer) {
    size_t i = 0;
    while (owned[i].buffer != buffer)
        ck_assert_uint_lt(++i, sizeof owned / sizeof *owned);
    return &owned[i];
}

static uint32_t device_local_type(uint32_t allowed) {
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(
        (VkPhysicalDevice)handle_of(test_client, KILN_NATIVE_DEVICE), &types);
    uint32_t i = 0;
    while (!(allowed >> i & 1) ||
           !(types.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
        ck_assert_uint_lt(++i, types.memoryTypeCount);
    return i;
}

kiln_native_memory foreign_allocate(size_t bytes) {
    struct owned *new = find(VK_NULL_HANDLE);
    const VkBufferCreateInfo buffer = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VK(vkCreateBuffer(device(), &buffer, NULL, &new->buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device(), new->buffer, &needs);
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                         device_local_type(needs.memoryTypeBits)};
    VK(vkAllocateMemory(device(), &memory, NULL, &new->memory));
    VK(vkBindBufferMemory(device(), new->buffer, new->memory, 0));
    return (kiln_native_memory){(uint64_t) new->buffer, 0, bytes};
}

void foreign_free(kiln_native_memory memory) {
    struct owned *old = find((VkBuffer)memory.handle);
    vkDestroyBuffer(device(), old->buffer, NULL);
    vkFreeMemory(device(), old->memory, NULL);
    old->buffer = VK_NULL_HANDLE;
}

static VkCommandBuffer begin_commands(void) {
    static VkCommandPool pool;
    const VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex =
                                              handle_of(test_client, KILN_NATIVE_QUEUE_FAMILY)};
    if (!pool)
        VK(vkCreateCommandPool(device(), &info, NULL, &pool));
    VkCommandBuffer commands;
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = pool, .commandBufferCount = 1};
    VK(vkAllocateCommandBuffers(device(), &one, &commands));
    VK(vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    return commands;
}

struct submission {
    VkQueue queue;
    VkCommandBuffer commands;
};

static kiln_status submit(void *context) {
    const struct submission *submission = context;
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                               .pCommandBuffers = &submission->commands};
    const VkResult result = vkQueueSubmit(submission->queue, 1, &info, VK_NULL_HANDLE);
    return result == VK_SUCCESS ? KILN_OK
                                : kiln_fail(KILN_ERROR_DRIVER, "vkQueueSubmit gave %d", result);
}

static kiln_status no_state(kiln_device_id id, void **out_state, const void **out_utilities) {
    (void)id, (void)out_state, (void)out_utilities;
    return KILN_OK;
}

/* The barrier is only between foreign copies: those against Kiln's work are Kiln's to add. */
void foreign_copy(kiln_client *client, kiln_native_memory to, kiln_native_memory from) {
    struct submission submission = {(VkQueue)handle_of(client, KILN_NATIVE_STREAM),
                                    begin_commands()};
    vkCmdCopyBuffer(submission.commands, (VkBuffer)from.handle, (VkBuffer)to.handle, 1,
                    &(VkBufferCopy){from.offset, to.offset, from.bytes});
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    vkCmdPipelineBarrier(submission.commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    VK(vkEndCommandBuffer(submission.commands));

    static const kiln_service_type type = {"foreign", no_state};
    kiln_service *service = NULL;
    ASSERT_OK(kiln_service_open(kiln_client_device(client)->id, &type, &service));
    ASSERT_OK(kiln_service_exclusive(service, submit, &submission));
    kiln_service_release(service);
}

START_TEST(a_modules_own_group_size_must_be_the_launchs) {
    kiln_kernel *kernel = affine_kernel("", foreign.affine[0], AFFINE_PARAMETERS);
    kiln_buffer *to = test_words(test_client, 16, 0);
    ASSERT_FAILS(kiln_launch(test_client, kernel, kiln_grid1(16, 16),
                             KILN_ARGS(1, to, 1, kiln_value((uint32_t[4]){0}, 16), to)),
                 KILN_ERROR_INVALID_ARGUMENT, "local size of 8");
    kiln_buffer_release(to);
    kiln_kernel_release(kernel);
}
END_TEST

void foreign_add_tests(TCase *tests) {
    tcase_add_test(tests, a_modules_own_group_size_must_be_the_launchs);
}
