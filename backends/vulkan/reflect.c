/* Reads a SPIR-V module's entry point, group size and descriptors. */
#include "reflect.h"

#include <spirv/unified1/spirv.h>

enum { HEADER_WORDS = 5, ANY = 0 };

struct spirv {
    const uint32_t *start, *end;
};

static uint32_t length_of(const uint32_t *instruction) { return *instruction >> SpvWordCountShift; }

/* The next `op` of at least `length` words after `previous` (NULL: the first), whose word `index`
 * is `value`. With index ANY, any will do. */
static const uint32_t *find(struct spirv module, const uint32_t *previous, SpvOp op,
                            uint32_t length, uint32_t index, uint32_t value) {
    for (const uint32_t *at = previous ? previous + length_of(previous) : module.start;
         at < module.end && (*at & SpvOpCodeMask) != SpvOpFunction; at += length_of(at))
        if ((*at & SpvOpCodeMask) == op && length_of(at) >= length &&
            (index == ANY || at[index] == value))
            return at;
    return NULL;
}

static bool is_whole(struct spirv module) {
    const uint32_t *at = module.start, *last = NULL;
    for (; at < module.end && length_of(at) > 0 && length_of(at) <= module.end - at;
         at += length_of(at))
        last = at;
    return at == module.end && last && (*last & SpvOpCodeMask) == SpvOpFunctionEnd;
}

/* Gives the function's id, or 0. */
static uint32_t find_entry(struct spirv module, const char *name) {
    const size_t bytes = strlen(name) + 1;
    const uint32_t length = 3 + (uint32_t)(bytes + 3) / 4;
    for (const uint32_t *at = NULL;
         (at = find(module, at, SpvOpEntryPoint, length, 1, SpvExecutionModelGLCompute));)
        if (memcmp(at + 3, name, bytes) == 0)
            return at[2];
    return 0;
}

static void read_size_constants(struct spirv module, const uint32_t *ids,
                                struct reflection *reflection) {
    for (size_t axis = 0; axis < 3; axis++) {
        const uint32_t *constant = find(module, NULL, SpvOpConstant, 4, 2, ids[axis]);
        reflection->group_size[axis] = constant ? constant[3] : 0;
        for (const uint32_t *at = NULL; (at = find(module, at, SpvOpDecorate, 4, 1, ids[axis]));)
            if (at[2] == SpvDecorationSpecId)
                reflection->group_size_ids[axis] = at[3];
    }
}

/* There are three ways to state it, of which the built-in constant wins. */
static void read_group_size(struct spirv module, uint32_t entry, struct reflection *reflection) {
    const uint32_t *at = NULL;
    while ((at = find(module, at, SpvOpExecutionMode, 6, 1, entry)))
        if (at[2] == SpvExecutionModeLocalSize)
            memcpy(reflection->group_size, at + 3, sizeof reflection->group_size);
    while ((at = find(module, at, SpvOpExecutionModeId, 6, 1, entry)))
        if (at[2] == SpvExecutionModeLocalSizeId)
            read_size_constants(module, at + 3, reflection);
    while ((at = find(module, at, SpvOpDecorate, 4, 2, SpvDecorationBuiltIn))) {
        const uint32_t *triple = find(module, NULL, SpvOpSpecConstantComposite, 6, 2, at[1]);
        if (at[3] == SpvBuiltInWorkgroupSize && triple)
            read_size_constants(module, triple + 3, reflection);
    }
}

kiln_status vulkan_reflect(const uint32_t *words, uint64_t bytes, const char *entry,
                           struct reflection *out_reflection, kiln_plugin_error *error) {
    *out_reflection = (struct reflection){.group_size_ids = {UINT32_MAX, UINT32_MAX, UINT32_MAX}};
    if (bytes < HEADER_WORDS * sizeof *words || words[0] != SpvMagicNumber)
        return kiln_kit_fail(error, KILN_ERROR_COMPILE, 0,
                             "the code of %s is not a binary SPIR-V module", entry);
    const struct spirv module = {words + HEADER_WORDS, words + bytes / sizeof *words};
    if (bytes % sizeof *words != 0 || !is_whole(module))
        return kiln_kit_fail(error, KILN_ERROR_COMPILE, 0,
                             "the SPIR-V module of %s is cut short or damaged", entry);
    const uint32_t function = find_entry(module, entry);
    if (!function)
        return kiln_kit_fail(error, KILN_ERROR_NOT_FOUND, 0,
                             "the SPIR-V module has no compute shader \"%s\" (GLSL's is \"main\")",
                             entry);
    read_group_size(module, function, out_reflection);

    const uint32_t *at = NULL;
    while ((at = find(module, at, SpvOpCapability, 2, ANY, 0)))
        out_reflection->uses_subgroups |=
            at[1] >= SpvCapabilityGroupNonUniform && at[1] <= SpvCapabilityGroupNonUniformQuad;
    while ((at = find(module, at, SpvOpDecorate, 4, 2, SpvDecorationBinding)))
        if (at[3] >= out_reflection->descriptor_count)
            out_reflection->descriptor_count = at[3] < UINT32_MAX ? at[3] + 1 : at[3];
    while ((at = find(module, at, SpvOpDecorate, 4, 2, SpvDecorationDescriptorSet)))
        if (at[3] != 0 || find(module, NULL, SpvOpVariable, 4, 3, SpvStorageClassUniformConstant))
            return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0,
                                 "%s may have only storage buffers in set 0 as descriptors", entry);
    return KILN_OK;
}
