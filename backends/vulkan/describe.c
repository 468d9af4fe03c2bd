/* What the plugin tells the core about a device, and claims for its kernels. */
#include "adapter.h"

#include <kiln/kit/spirv.h>
#include <unistd.h>

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static const char *vendor_name(const struct adapter *adapter) {
    static const struct {
        uint32_t id;
        const char *name;
    } vendors[] = {{0x1002, "AMD"},      {0x10de, "NVIDIA"}, {0x13b5, "Arm"},
                   {0x5143, "Qualcomm"}, {0x8086, "Intel"},  {VK_VENDOR_ID_MESA, "Mesa"}};
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (vendors[i].id == adapter->base.properties.vendorID)
            return vendors[i].name;
    return adapter->base12.driverName;
}

/* Plain Vulkan does not say. */
static uint32_t compute_units(const struct adapter *adapter) {
    if (adapter->has[EXTENSION_NVIDIA_UNITS])
        return adapter->nvidia.shaderSMCount;
    if (adapter->has[EXTENSION_AMD_UNITS])
        return adapter->amd.shaderEngineCount * adapter->amd.shaderArraysPerEngineCount *
               adapter->amd.computeUnitsPerShaderArray;
    return adapter_is_software(adapter) ? (uint32_t)sysconf(_SC_NPROCESSORS_ONLN) : 1;
}

static void describe_memory(const struct adapter *adapter, kiln_plugin_device_info *info) {
    info->memory_bytes = adapter->memory.memoryHeaps[vulkan_device_heap(adapter)].size;
    info->page_granularity = info->kind == KILN_DEVICE_DISCRETE ? 2 << 20 : 64 << 10;
    uint64_t limit = smaller(info->memory_bytes, adapter->base11.maxMemoryAllocationSize);
    if (adapter->base13.maxBufferSize)
        limit = smaller(limit, adapter->base13.maxBufferSize);
    if (adapter->base12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
        limit = smaller(limit, INT32_MAX); /* it holds offsets in signed 32-bit numbers */
    info->max_page_bytes = limit & ~(info->page_granularity - 1);
}

/* The IR's subgroups have one size, so where a device has several the plugin must be able to ask
 * for one. */
static bool has_subgroups(const struct adapter *adapter) {
    const VkSubgroupFeatureFlags needed = VK_SUBGROUP_FEATURE_BASIC_BIT |
                                          VK_SUBGROUP_FEATURE_BALLOT_BIT |
                                          VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    const VkPhysicalDeviceLimits *limits = &adapter->base.properties.limits;
    const uint32_t size = adapter->base11.subgroupSize;
    const bool can_ask =
        adapter->features13.subgroupSizeControl &&
        (adapter->base13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
        (uint64_t)adapter->base13.maxComputeWorkgroupSubgroups * size >=
            limits->maxComputeWorkGroupInvocations;
    return adapter->features13.computeFullSubgroups &&
           (can_ask || !adapter_subgroups_vary(adapter)) &&
           (adapter->base11.subgroupSupportedOperations & needed) == needed && size <= 64 &&
           limits->maxComputeWorkGroupSize[0] >= limits->maxComputeWorkGroupInvocations;
}

static uint32_t traits(const VkPhysicalDeviceVulkan12Properties *floats) {
    const bool denormals =
        floats->shaderDenormPreserveFloat64 &&
        floats->denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    return (floats->shaderSignedZeroInfNanPreserveFloat32 ? KILN_KIT_SPIRV_SPECIALS_F32 : 0) |
           (floats->shaderSignedZeroInfNanPreserveFloat64 ? KILN_KIT_SPIRV_SPECIALS_F64 : 0) |
           (denormals ? KILN_KIT_SPIRV_DENORMALS_F64 : 0) |
           (floats->driverID == VK_DRIVER_ID_MESA_LLVMPIPE ? KILN_KIT_SPIRV_LAVAPIPE : 0) |
           (floats->driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY ? KILN_KIT_SPIRV_NVIDIA : 0);
}

/* Beyond what Vulkan promises, only what `kiln conform` has shown of a driver. */
static void claim_more(const struct adapter *adapter, kiln_target *target) {
    const uint8_t f32 = 1U << KILN_IR_F32;
    const uint8_t f64 = target->features & KILN_FEATURE_F64 ? 1U << KILN_IR_F64 : 0;
    const VkPhysicalDeviceShaderAtomicFloatFeaturesEXT *atomics = &adapter->atomics;
    if (atomics->shaderBufferFloat32AtomicAdd && atomics->shaderSharedFloat32AtomicAdd)
        target->operations[KILN_IR_ATOMIC_FADD] |= f32;
    if (atomics->shaderBufferFloat64AtomicAdd && atomics->shaderSharedFloat64AtomicAdd &&
        (target->features & KILN_FEATURE_ATOMIC64))
        target->operations[KILN_IR_ATOMIC_FADD] |= f64;
    if (adapter->base12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY) {
        target->operations[KILN_IR_FMA] = f32 | f64;
        target->operations[KILN_IR_FTRUNC] |= f64;
        target->operations[KILN_IR_RINT] |= f64;
        target->operations[KILN_IR_EXP2] = f32;
        target->operations[KILN_IR_FROM_HALF] = f32;
        target->operations[KILN_IR_TO_HALF] = 1U << KILN_IR_I32;
    }
}

static void describe_kernels(const struct adapter *adapter, kiln_target *out_target) {
    const VkPhysicalDeviceLimits *limits = &adapter->base.properties.limits;
    kiln_target target = {
        .max_group_items = limits->maxComputeWorkGroupInvocations,
        .max_local_bytes = limits->maxComputeSharedMemorySize,
        .max_argument_bytes = MAX_ARGUMENT_BYTES,
        .loop_limit = adapter->base12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE ? 65535 : 0,
    };
    memcpy(target.max_group_size, limits->maxComputeWorkGroupSize, sizeof target.max_group_size);
    if (adapter->features.features.shaderFloat64)
        target.features |= KILN_FEATURE_F64;
    if (adapter->features12.shaderBufferInt64Atomics &&
        adapter->features12.shaderSharedInt64Atomics)
        target.features |= KILN_FEATURE_ATOMIC64;
    if (has_subgroups(adapter)) {
        target.features |= KILN_FEATURE_SUBGROUPS;
        target.subgroup_size = adapter->base11.subgroupSize;
    }
    kiln_kit_spirv_target(&target, adapter->push_bytes, traits(&adapter->base12));
    claim_more(adapter, &target);
    KILN_PLUGIN_FILL(out_target, &target);
}

void vulkan_describe(const struct adapter *adapter, kiln_plugin_device_info *out_info,
                     kiln_target *out_target) {
    const VkPhysicalDeviceProperties *base = &adapter->base.properties;
    kiln_plugin_device_info info = {
        .kind = adapter_is_software(adapter)                               ? KILN_DEVICE_SOFTWARE
                : base->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? KILN_DEVICE_DISCRETE
                                                                           : KILN_DEVICE_INTEGRATED,
        .compute_units = compute_units(adapter),
        .commands = 1U << KILN_COMMAND_FILL | 1U << KILN_COMMAND_WAIT |
                    1U << KILN_COMMAND_LAUNCH_INDIRECT | 1U << KILN_COMMAND_GRAPH |
                    (adapter->timestamp_bits ? 1U << KILN_COMMAND_TIMESTAMP : 0),
        .flags = vulkan_host_pages_are_coherent(adapter) ? KILN_PLUGIN_BINDS_HOST_PAGES : 0,
    };
    snprintf(info.name, sizeof info.name, "%s", base->deviceName);
    snprintf(info.vendor, sizeof info.vendor, "%s", vendor_name(adapter));
    snprintf(info.driver, sizeof info.driver, "%.30s %.80s (%x)", adapter->base12.driverName,
             adapter->base12.driverInfo, base->driverVersion);
    memcpy(info.uuid, adapter->base11.deviceUUID, sizeof info.uuid);
    memcpy(info.max_groups, base->limits.maxComputeWorkGroupCount, sizeof info.max_groups);
    describe_memory(adapter, &info);
    KILN_PLUGIN_FILL(out_info, &info);
    describe_kernels(adapter, out_target);
}

/* A desktop GPU, of which nothing is known beyond what Vulkan promises, and perhaps its maker. */
kiln_status vulkan_describe_target(const char *chip, kiln_target *out_target,
                                   kiln_plugin_error *error) {
    const bool is_nvidia = strcmp(chip, "nvidia") == 0;
    if (*chip && !is_nvidia)
        return kiln_kit_fail(error, KILN_ERROR_INVALID_ARGUMENT, 0,
                             "vulkan has no chip \"%s\"; name nvidia, or none", chip);
    kiln_target target = {
        .features = KILN_FEATURE_F64 | KILN_FEATURE_ATOMIC64 | KILN_FEATURE_SUBGROUPS,
        .subgroup_size = 32,
        .max_group_items = 1024,
        .max_group_size = {1024, 1024, 64},
        .max_local_bytes = 48 << 10,
        .max_argument_bytes = MAX_ARGUMENT_BYTES,
    };
    kiln_kit_spirv_target(&target, 128,
                          KILN_KIT_SPIRV_SPECIALS_F32 | KILN_KIT_SPIRV_SPECIALS_F64 |
                              (is_nvidia ? KILN_KIT_SPIRV_NVIDIA : 0));
    snprintf(target.chip, sizeof target.chip, "%s", chip);
    KILN_PLUGIN_FILL(out_target, &target);
    return KILN_OK;
}
