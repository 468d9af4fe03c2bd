/* The IR as SPIR-V 1.5, for a driver that takes Vulkan's compute shaders.
 *
 * Each kernel is a GLCompute entry point of its own name, with no descriptors. Modules need these
 * Vulkan 1.2 features: bufferDeviceAddress, vulkanMemoryModel with device scope, shaderInt8, 16 and
 * 64, and 8- and 16-bit storage buffer access; and whatever stands behind the target's claims.
 *
 * Arguments. A launch's argument block is the 64-bit device address of each binding, and then its
 * scalars. A block that fits the push constants is pushed whole. Of a longer one, all but the last
 * 8 bytes of the push constants hold the start, and those 8 the address of the rest.
 *
 * Subgroups. A kernel that uses them has a one-dimensional group in the module, whatever its shape
 * in the IR. Build its pipeline for the target's subgroup size. */
#ifndef KILN_KIT_SPIRV_H
#define KILN_KIT_SPIRV_H

#include <kiln/plugin.h>

KILN_BEGIN_DECLS

/* Traits of a driver: its float controls, and its faults. */
enum {
    KILN_KIT_SPIRV_SPECIALS_F32 = 1U << 0, /* shaderSignedZeroInfNanPreserveFloat32 */
    KILN_KIT_SPIRV_SPECIALS_F64 = 1U << 1,
    KILN_KIT_SPIRV_DENORMALS_F64 = 1U << 2, /* shaderDenormPreserveFloat64 */
    /* The code works around what these drivers miscompile. */
    KILN_KIT_SPIRV_LAVAPIPE = 1U << 3,
    KILN_KIT_SPIRV_NVIDIA = 1U << 4,
};

/* Sets the first two `options` of a target whose `features` are filled, and claims the operations
 * that Vulkan requires to be accurate enough. `push_bytes` is a multiple of 8, from 16 up.
 *
 * Where the driver is known to meet <kiln/ir.h>, a plugin may also claim FMA, FROM_HALF, TO_HALF,
 * FDIV_EXACT, FSQRT_EXACT, ATOMIC_FADD, FTRUNC and RINT of f64, and EXP to POW of f32. */
void kiln_kit_spirv_target(kiln_target *target, uint32_t push_bytes, uint32_t traits);

/* Serves as the `translate` slot for such a target. */
KILN_MUST_USE kiln_status kiln_kit_emit_spirv(const kiln_target *target,
                                              const kiln_ir_kernel *const *kernels, size_t count,
                                              const kiln_plugin_sink *sink,
                                              kiln_plugin_error *error);

/* How much of an argument block of `bytes` is in the push constants. */
static inline uint32_t kiln_kit_spirv_pushed_bytes(uint32_t push_bytes, uint32_t bytes) {
    return bytes <= push_bytes ? bytes : push_bytes - (uint32_t)sizeof(uint64_t);
}

KILN_END_DECLS

#endif
