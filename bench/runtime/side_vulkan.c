/* The work on Vulkan: record it all, submit once, and wait on a fence. Buffers reach the kernels as
 * device addresses in push constants, which is the cheapest way, and the queue is of the kind that
 * Kiln uses. Pageable data goes through one staging buffer of its whole size. */
#define VK_NO_PROTOTYPES
#include "side.h"

#include <kiln/kit/support.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#include "copy_comp.h"
#include "step_comp.h"

// clang-format off
#define FUNCTIONS(X) \
    X(CreateInstance) X(EnumeratePhysicalDevices) X(GetPhysicalDeviceProperties2) \
    X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
    X(CreateDevice) X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) \
    X(CreateFence) X(DestroyFence) X(WaitForFences) X(GetFenceStatus) X(ResetFences) \
    X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(GetBufferDeviceAddress) \
    X(AllocateMemory) X(FreeMemory) X(BindBufferMemory) X(MapMemory) \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreatePipelineLayout) X(DestroyPipelineLayout) \
    X(CreateComputePipelines) X(DestroyPipeline) X(CreateCommandPool) X(DestroyCommandPool) \
    X(AllocateCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer) \
    X(CmdBindPipeline) X(CmdPushConstants) X(CmdDispatch) X(CmdCopyBuffer) X(CmdPipelineBarrier)
// clang-format on

#define DECLARE(name) PFN_vk##name name;
static struct functions { FUNCTIONS(DECLARE) } vk;

#define CHECK(call) ((call) == VK_SUCCESS ? (void)0 : bench_fail("%s failed", #call))

struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDeviceAddress address;
    void *host;
};

enum { STATE, SCRATCH, STATE_STAGING, LARGE, LARGE_COPY, STAGING, PINNED, BUFFER_COUNT };
enum { COPIER = STEP_KERNELS }; /* the pipeline after those */

struct side {
    VkPhysicalDevice hardware;
    VkDevice device;
    VkQueue queue;
    VkFence fence;
    VkCommandPool pool;
    VkCommandBuffer commands, graph;
    VkPipelineLayout layout;
    VkPipeline pipelines[COPIER + 1];
    struct buffer buffers[BUFFER_COUNT];
    size_t bytes;
    bool polls;
};

struct arguments {
    VkDeviceAddress state, scratch;
    uint32_t scalar;
};

/* ---- Setting up ---- */

/* The instance stays, since destroying it may unload the driver. */
static VkPhysicalDevice find_hardware(const kiln_device_info *device) {
#define SYMBOL(name) {"vk" #name, offsetof(struct functions, name)},
    static const kiln_kit_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    kiln_plugin_error error;
    if (kiln_kit_load_driver("libvulkan.so.1", "install the Vulkan loader", symbols,
                             sizeof symbols / sizeof *symbols, &vk, &error) != KILN_OK)
        bench_fail("%s", error.message);
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice all[64];
    uint32_t count = 64;
    CHECK(vk.CreateInstance(&info, NULL, &instance));
    CHECK(vk.EnumeratePhysicalDevices(instance, &count, all));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceIDProperties id = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
        VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                                  &id};
        vk.GetPhysicalDeviceProperties2(all[i], &properties);
        if (memcmp(id.deviceUUID, device->uuid, sizeof id.deviceUUID) == 0)
            return all[i];
    }
    bench_fail("Vulkan has no device %s", device->name);
}

static uint32_t find_family(VkPhysicalDevice hardware) {
    VkQueueFamilyProperties families[16];
    uint32_t count = 16, found = 0;
    vk.GetPhysicalDeviceQueueFamilyProperties(hardware, &count, families);
    for (uint32_t i = count; i-- > 0;)
        if ((families[i].queueFlags & (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT)) ==
            VK_QUEUE_COMPUTE_BIT)
            found = i;
    return found;
}

static void create_device(struct side *side) {
    const uint32_t family = find_family(side->hardware);
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = family, .queueCount = 1,
                                           .pQueuePriorities = &(const float){0.5F}};
    const VkPhysicalDeviceVulkan12Features features = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .bufferDeviceAddress = VK_TRUE};
    const VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features,
                                     .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    CHECK(vk.CreateDevice(side->hardware, &info, NULL, &side->device));
    vk.GetDeviceQueue(side->device, family, 0, &side->queue);
    CHECK(vk.CreateFence(side->device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                         NULL, &side->fence));
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                          VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
    CHECK(vk.CreateCommandPool(side->device, &pool, NULL, &side->pool));
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = side->pool, .commandBufferCount = 1};
    CHECK(vk.AllocateCommandBuffers(side->device, &one, &side->commands));
    CHECK(vk.AllocateCommandBuffers(side->device, &one, &side->graph));
}

static VkPipeline create_pipeline(const struct side *side, const uint32_t *words, size_t bytes,
                                  uint32_t constant) {
    const VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = bytes, .pCode = words};
    VkShaderModule module = VK_NULL_HANDLE;
    CHECK(vk.CreateShaderModule(side->device, &code, NULL, &module));
    const VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &constant};
    const VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants},
        .layout = side->layout};
    VkPipeline pipeline = VK_NULL_HANDLE;
    CHECK(vk.CreateComputePipelines(side->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vk.DestroyShaderModule(side->device, module, NULL);
    return pipeline;
}

static void create_pipelines(struct side *side) {
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct arguments)};
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &range};
    CHECK(vk.CreatePipelineLayout(side->device, &layout, NULL, &side->layout));
    for (uint32_t i = 0; i < STEP_KERNELS; i++)
        side->pipelines[i] = create_pipeline(side, step_comp, sizeof step_comp, step_multiplier(i));
    side->pipelines[COPIER] = create_pipeline(side, copy_comp, sizeof copy_comp, 0);
}

static void create_buffer(struct side *side, size_t index, size_t bytes, bool on_host) {
    struct buffer *buffer = &side->buffers[index];
    const VkBufferCreateInfo info = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    CHECK(vk.CreateBuffer(side->device, &info, NULL, &buffer->handle));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties memory;
    vk.GetBufferMemoryRequirements(side->device, buffer->handle, &needs);
    vk.GetPhysicalDeviceMemoryProperties(side->hardware, &memory);
    const uint32_t wanted =
        on_host ? VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT
                : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           (memory.memoryTypes[type].propertyFlags & wanted) != wanted)
        if (++type == memory.memoryTypeCount)
            bench_fail("the device has no memory type with the flags %#x", wanted);
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                             needs.size, type};
    CHECK(vk.AllocateMemory(side->device, &allocation, NULL, &buffer->memory));
    CHECK(vk.BindBufferMemory(side->device, buffer->handle, buffer->memory, 0));
    if (on_host)
        CHECK(vk.MapMemory(side->device, buffer->memory, 0, VK_WHOLE_SIZE, 0, &buffer->host));
    buffer->address = vk.GetBufferDeviceAddress(
        side->device, &(VkBufferDeviceAddressInfo){VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                                   .buffer = buffer->handle});
}

static struct side *open_side(const kiln_device_info *device) {
    struct side *side = bench_allocate(1, sizeof *side);
    side->hardware = find_hardware(device);
    create_device(side);
    create_pipelines(side);
    for (size_t i = STATE; i <= STATE_STAGING; i++)
        create_buffer(side, i, STATE_BYTES, i == STATE_STAGING);
    return side;
}

static void close_side(struct side *side) {
    vk.DestroyCommandPool(side->device, side->pool, NULL);
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        vk.DestroyBuffer(side->device, side->buffers[i].handle, NULL);
        vk.FreeMemory(side->device, side->buffers[i].memory, NULL);
    }
    for (size_t i = 0; i <= COPIER; i++)
        vk.DestroyPipeline(side->device, side->pipelines[i], NULL);
    vk.DestroyPipelineLayout(side->device, side->layout, NULL);
    vk.DestroyFence(side->device, side->fence, NULL);
    vk.DestroyDevice(side->device, NULL);
    free(side);
}

/* ---- Work ---- */

static void begin(VkCommandBuffer commands, VkCommandBufferUsageFlags flags) {
    CHECK(vk.BeginCommandBuffer(
        commands,
        &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, flags}));
}

static void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags writes,
                    VkAccessFlags reads) {
    const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, writes, reads | writes};
    vk.CmdPipelineBarrier(commands, stages, stages, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void submit_and_wait(const struct side *side, VkCommandBuffer commands, size_t times) {
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    for (size_t i = 1; i <= times; i++)
        CHECK(vk.QueueSubmit(side->queue, 1, &info, i == times ? side->fence : VK_NULL_HANDLE));
    while (side->polls && vk.GetFenceStatus(side->device, side->fence) == VK_NOT_READY)
        continue;
    CHECK(vk.WaitForFences(side->device, 1, &side->fence, VK_TRUE, UINT64_MAX));
    CHECK(vk.ResetFences(side->device, 1, &side->fence));
}

static void copy(const struct side *side, size_t to, size_t from, size_t bytes) {
    const VkPipelineStageFlags all =
        VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT;
    begin(side->commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    barrier(side->commands, all, VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT);
    vk.CmdCopyBuffer(side->commands, side->buffers[from].handle, side->buffers[to].handle, 1,
                     &(VkBufferCopy){.size = bytes});
    barrier(side->commands, all, VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT);
    CHECK(vk.EndCommandBuffer(side->commands));
    submit_and_wait(side, side->commands, 1);
}

static void write_state(struct side *side, const uint32_t *words) {
    memcpy(side->buffers[STATE_STAGING].host, words, STATE_BYTES);
    copy(side, STATE, STATE_STAGING, STATE_BYTES);
}

static void read_state(struct side *side, uint32_t *out_words) {
    copy(side, STATE_STAGING, STATE, STATE_BYTES);
    memcpy(out_words, side->buffers[STATE_STAGING].host, STATE_BYTES);
}

static void record_steps(const struct side *side, VkCommandBuffer commands,
                         VkCommandBufferUsageFlags flags, const struct step *steps, size_t count) {
    struct arguments arguments = {side->buffers[STATE].address, side->buffers[SCRATCH].address};
    begin(commands, flags);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || steps[i].kernel != steps[i - 1].kernel)
            vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                               side->pipelines[steps[i].kernel]);
        arguments.scalar = steps[i].scalar;
        vk.CmdPushConstants(commands, side->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                            sizeof arguments, &arguments);
        vk.CmdDispatch(commands, steps[i].groups, 1, 1);
        barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                VK_ACCESS_SHADER_READ_BIT);
    }
    CHECK(vk.EndCommandBuffer(commands));
}

static void launch(struct side *side, const struct step *steps, size_t count) {
    record_steps(side, side->commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, steps, count);
    submit_and_wait(side, side->commands, 1);
}

static void launch_and_sync(struct side *side, const struct step *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        launch(side, &steps[i], 1);
}

static void launch_and_poll(struct side *side, const struct step *steps, size_t count) {
    side->polls = true;
    launch_and_sync(side, steps, count);
    side->polls = false;
}

static void record(struct side *side, const struct step *steps, size_t count) {
    record_steps(side, side->graph, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, steps, count);
}

static void replay(struct side *side, size_t times) { submit_and_wait(side, side->graph, times); }

static void *prepare_transfers(struct side *side, size_t bytes) {
    side->bytes = bytes;
    for (size_t i = LARGE; i <= PINNED; i++)
        create_buffer(side, i, bytes, i >= STAGING);
    return side->buffers[PINNED].host;
}

static void upload(struct side *side, const void *data) {
    const size_t from = data == side->buffers[PINNED].host ? PINNED : STAGING;
    if (from == STAGING)
        memcpy(side->buffers[STAGING].host, data, side->bytes);
    copy(side, LARGE, from, side->bytes);
}

static void download(struct side *side, void *data) {
    const size_t to = data == side->buffers[PINNED].host ? PINNED : STAGING;
    copy(side, to, LARGE, side->bytes);
    if (to == STAGING)
        memcpy(data, side->buffers[STAGING].host, side->bytes);
}

static void copy_on_device(struct side *side, size_t times) {
    enum { GROUP_BYTES = 16 * 256, ROW_GROUPS = 256 };
    const VkDeviceAddress addresses[] = {side->buffers[LARGE_COPY].address,
                                         side->buffers[LARGE].address};
    begin(side->commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    vk.CmdBindPipeline(side->commands, VK_PIPELINE_BIND_POINT_COMPUTE, side->pipelines[COPIER]);
    vk.CmdPushConstants(side->commands, side->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        sizeof addresses, addresses);
    for (size_t i = 0; i < times; i++) {
        vk.CmdDispatch(side->commands, ROW_GROUPS,
                       (uint32_t)(side->bytes / GROUP_BYTES / ROW_GROUPS), 1);
        barrier(side->commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                VK_ACCESS_SHADER_READ_BIT);
    }
    CHECK(vk.EndCommandBuffer(side->commands));
    submit_and_wait(side, side->commands, 1);
}

const struct side_api vulkan_side = {
    .backend = "vulkan",
    .open = open_side,
    .close = close_side,
    .write_state = write_state,
    .read_state = read_state,
    .launch = launch,
    .launch_and_sync = launch_and_sync,
    .launch_and_poll = launch_and_poll,
    .record = record,
    .replay = replay,
    .prepare_transfers = prepare_transfers,
    .upload = upload,
    .download = download,
    .copy_on_device = copy_on_device,
};
