/* The entry of the SPIR-V emitter: one function a kernel, its control flow, and work-item values.
 *
 * The IR's regions are SPIR-V's constructs as they stand. Its variables become function variables,
 * which every driver turns into registers. */
#include "spirv/emitter.h"

#include <kiln/kit/support.h>
#include <stdlib.h>

enum { BUILT_IN_LOCAL_ID, BUILT_IN_GROUP_ID, BUILT_IN_GROUP_COUNT, BUILT_IN_COUNT };

struct walk {
    struct emitter emitter;
    struct flat flat;
    bool is_reached;      /* the current block has no terminator yet */
    size_t skipped_depth; /* regions opened in code that is never reached */
    bool uses_subgroups;
    uint32_t built_ins[BUILT_IN_COUNT];
};

/* ---- Control flow ---- */

static void start_block(struct walk *walk, uint32_t label) {
    STATEMENT(walk->emitter.module, SpvOpLabel, label);
    walk->is_reached = true;
}

static void end_block(struct walk *walk, SpvOp op, const uint32_t *operands, size_t count) {
    if (walk->is_reached)
        kiln_kit_spirv_put(walk->emitter.module, SECTION_CODE, op, operands, count);
    walk->is_reached = false;
}

static void leave(struct walk *walk, struct region *region) {
    region->merge_is_reached |= walk->is_reached;
    end_block(walk, SpvOpBranch, WORDS(region->merge));
}

static struct region *open_region(struct walk *walk, uint32_t op) {
    struct module *module = walk->emitter.module;
    struct region *region = &walk->emitter.regions[walk->emitter.depth++];
    *region = (struct region){.op = op, .header = new_id(module)};
    region->next = new_id(module);
    region->merge = new_id(module);
    return region;
}

static void open_if(struct walk *walk, const kiln_ir_instruction *instruction) {
    const struct region *region = open_region(walk, KILN_IR_IF);
    STATEMENT(walk->emitter.module, SpvOpSelectionMerge, region->merge,
              instruction->flags & KILN_IR_UNLIKELY ? SpvSelectionControlDontFlattenMask : 0);
    end_block(walk, SpvOpBranchConditional,
              WORDS(operand(&walk->emitter, instruction, 0), region->header, region->next));
    start_block(walk, region->header);
}

static void open_else(struct walk *walk, struct region *region) {
    leave(walk, region);
    start_block(walk, region->next);
    region->has_else = true;
}

/* lavapipe computes a loop's values for every lane until the last one leaves, and keeps a lane's
 * own only where two exits meet. So there each loop has an exit at its head that is never taken. */
void kiln_kit_spirv_enter_loop(struct emitter *emitter, struct region *region, uint32_t control) {
    struct module *module = emitter->module;
    const uint32_t body = new_id(module);
    const uint32_t never =
        has_trait(emitter->target, KILN_KIT_SPIRV_LAVAPIPE) && region->op == KILN_IR_LOOP
            ? VALUE(module, SpvOpINotEqual, type_bool(module), emitter->hidden_zero,
                    constant_u32(module, 0))
            : 0;
    continue_at(module, region->header);
    STATEMENT(module, SpvOpLoopMerge, region->merge, region->next, control);
    if (never)
        STATEMENT(module, SpvOpBranchConditional, never, region->merge, body);
    else
        STATEMENT(module, SpvOpBranch, body);
    STATEMENT(module, SpvOpLabel, body);
    region->merge_is_reached = never;
}

/* A BLOCK is a loop too. A switch would do, but older Mesa miscompiles nested breaks from one. */
static void open_loop(struct walk *walk, const kiln_ir_instruction *instruction) {
    struct region *region = open_region(walk, instruction->op);
    const uint64_t hint = instruction->op == KILN_IR_LOOP ? instruction->immediate : 0;
    kiln_kit_spirv_enter_loop(&walk->emitter, region,
                              hint == 0   ? SpvLoopControlMaskNone
                              : hint == 1 ? SpvLoopControlDontUnrollMask
                                          : SpvLoopControlUnrollMask);
    walk->emitter.loop_depth += instruction->op == KILN_IR_LOOP;
}

static void close_region(struct walk *walk) {
    struct region *region = &walk->emitter.regions[--walk->emitter.depth];
    if (region->op == KILN_IR_IF && !region->has_else)
        open_else(walk, region);
    if (region->op == KILN_IR_LOOP) {
        end_block(walk, SpvOpBranch, WORDS(region->next));
        walk->emitter.loop_depth--;
    }
    leave(walk, region);
    if (region->op != KILN_IR_IF) {
        start_block(walk, region->next);
        end_block(walk, SpvOpBranch, WORDS(region->header));
    }
    start_block(walk, region->merge);
    if (!region->merge_is_reached)
        end_block(walk, SpvOpUnreachable, NULL, 0);
}

/* SPIR-V allows no code in a block that nothing reaches. */
static bool is_skipped(struct walk *walk, uint32_t op) {
    if (walk->is_reached)
        return false;
    if (walk->skipped_depth == 0 && (op == KILN_IR_ELSE || op == KILN_IR_END))
        return false;
    walk->skipped_depth += opens_region(op);
    walk->skipped_depth -= op == KILN_IR_END;
    return true;
}

/* ---- Groups and subgroups ---- */

static uint32_t ordering(struct module *module, uint64_t fences) {
    uint32_t bits = (fences & KILN_IR_FENCE_LOCAL ? SpvMemorySemanticsWorkgroupMemoryMask : 0) |
                    (fences & KILN_IR_FENCE_GLOBAL ? SpvMemorySemanticsUniformMemoryMask : 0);
    if (bits)
        bits |= SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsMakeAvailableMask |
                SpvMemorySemanticsMakeVisibleMask;
    return constant_u32(module, bits);
}

static void barrier(struct module *module, SpvScope scope, uint64_t fences) {
    const uint32_t who = constant_u32(module, scope);
    STATEMENT(module, SpvOpControlBarrier, who, who, ordering(module, fences));
}

static void fence(struct module *module, uint64_t fences) {
    const uint32_t who =
        constant_u32(module, fences & KILN_IR_FENCE_GLOBAL ? SpvScopeDevice : SpvScopeWorkgroup);
    if (fences)
        STATEMENT(module, SpvOpMemoryBarrier, who, ordering(module, fences));
}

static uint32_t built_in(struct walk *walk, size_t which, uint32_t axis) {
    static const SpvBuiltIn names[] = {SpvBuiltInLocalInvocationId, SpvBuiltInWorkgroupId,
                                       SpvBuiltInNumWorkgroups};
    struct module *module = walk->emitter.module;
    const uint32_t word = type_integer(module, 4), triple = type_vector(module, word, 3);
    if (!walk->built_ins[which]) {
        walk->built_ins[which] = global_variable(&walk->emitter, SpvStorageClassInput, triple);
        DECORATE(module, walk->built_ins[which], SpvDecorationBuiltIn, names[which]);
    }
    const uint32_t all = VALUE(module, SpvOpLoad, triple, walk->built_ins[which]);
    return VALUE(module, SpvOpCompositeExtract, word, all, axis);
}

/* Drivers cut a group of several dimensions into subgroups as they like, and a line in order. */
static uint32_t local_id(struct walk *walk, uint32_t axis) {
    if (!walk->uses_subgroups)
        return built_in(walk, BUILT_IN_LOCAL_ID, axis);
    struct module *module = walk->emitter.module;
    const uint32_t *size = walk->emitter.kernel->group_size;
    const uint32_t strides[] = {1, size[0], size[0] * size[1], size[0] * size[1] * size[2]};
    const uint32_t word = type_integer(module, 4);
    uint32_t id = built_in(walk, BUILT_IN_LOCAL_ID, 0);
    if (strides[axis + 1] < strides[3])
        id = VALUE(module, SpvOpUMod, word, id, constant_u32(module, strides[axis + 1]));
    return VALUE(module, SpvOpUDiv, word, id, constant_u32(module, strides[axis]));
}

/* Zero unless the group's id is past the last one, and then any number, so that no bit is known. */
static uint32_t hidden_zero(struct walk *walk) {
    struct module *module = walk->emitter.module;
    const uint32_t id = built_in(walk, BUILT_IN_GROUP_ID, 0),
                   count = built_in(walk, BUILT_IN_GROUP_COUNT, 0);
    const uint32_t is_past = VALUE(module, SpvOpUGreaterThanEqual, type_bool(module), id, count);
    const uint32_t any =
        VALUE(module, SpvOpIMul, type_integer(module, 4), id, constant_u32(module, 0x9e3779b9));
    return VALUE(module, SpvOpSelect, type_integer(module, 4), is_past, any,
                 constant_u32(module, 0));
}

static uint32_t shuffle(struct module *module, uint32_t value, uint32_t lane) {
    kiln_kit_spirv_require(module, SpvCapabilityGroupNonUniformShuffle, NULL);
    const uint32_t scope = constant_u32(module, SpvScopeSubgroup);
    return VALUE(module, SpvOpGroupNonUniformShuffle, type_integer(module, 4), scope, value, lane);
}

static uint32_t ballot(struct module *module, uint32_t condition) {
    kiln_kit_spirv_require(module, SpvCapabilityGroupNonUniformBallot, NULL);
    const uint32_t word = type_integer(module, 4), scope = constant_u32(module, SpvScopeSubgroup);
    const uint32_t all =
        VALUE(module, SpvOpGroupNonUniformBallot, type_vector(module, word, 4), scope, condition);
    const uint32_t low =
        VALUE(module, SpvOpVectorShuffle, type_vector(module, word, 2), all, all, 0, 1);
    return VALUE(module, SpvOpBitcast, type_integer(module, 8), low);
}

/* ---- Instructions ---- */

/* Returns false for an instruction that has a result. */
static bool emit_statement(struct walk *walk, const kiln_ir_instruction *instruction) {
    struct emitter *emitter = &walk->emitter;
    struct module *module = emitter->module;
    switch (instruction->op) {
    case KILN_IR_VARIABLE: break; /* declared in the first block */
    case KILN_IR_SET:
        STATEMENT(module, SpvOpStore, operand(emitter, instruction, 0),
                  kiln_kit_spirv_safe_operand(emitter, instruction, 1));
        break;
    case KILN_IR_IF: open_if(walk, instruction); break;
    case KILN_IR_ELSE: open_else(walk, &walk->emitter.regions[walk->emitter.depth - 1]); break;
    case KILN_IR_LOOP:
    case KILN_IR_BLOCK: open_loop(walk, instruction); break;
    case KILN_IR_END: close_region(walk); break;
    case KILN_IR_BREAK: leave(walk, innermost_loop(emitter)); break;
    case KILN_IR_CONTINUE:
        end_block(walk, SpvOpBranch, WORDS(innermost_loop(emitter)->next));
        break;
    case KILN_IR_RETURN: end_block(walk, SpvOpReturn, NULL, 0); break;
    case KILN_IR_BARRIER: barrier(module, SpvScopeWorkgroup, instruction->immediate); break;
    case KILN_IR_SUBGROUP_BARRIER: barrier(module, SpvScopeSubgroup, instruction->immediate); break;
    case KILN_IR_FENCE: fence(module, instruction->immediate); break;
    case KILN_IR_STORE: kiln_kit_spirv_access(emitter, instruction); break;
    default: return false;
    }
    return true;
}

/* lavapipe takes x * 0 for 0 and x + 0 for x, whatever it is told, if it can see the zero. */
static uint32_t constant(const struct emitter *emitter, const kiln_ir_instruction *instruction) {
    const uint32_t type = type_of(emitter, instruction);
    if (is_float_type(instruction->type) && instruction->immediate == 0 &&
        has_trait(emitter->target, KILN_KIT_SPIRV_LAVAPIPE))
        return VALUE(
            emitter->module, SpvOpBitcast, type,
            resize(emitter->module, emitter->hidden_zero, 4, bytes_of_type(instruction->type)));
    if (instruction->type == KILN_IR_BOOL)
        return constant_bool(emitter->module, instruction->immediate);
    return constant_bits(emitter->module, type, bytes_of_type(instruction->type),
                         instruction->immediate);
}

static uint32_t pack(const struct emitter *emitter, const kiln_ir_instruction *instruction) {
    uint32_t lanes[4];
    for (size_t lane = 0; lane < instruction->lanes; lane++)
        lanes[lane] = operand(emitter, instruction, lane);
    return kiln_kit_spirv_define(
        emitter->module, SECTION_CODE, SpvOpCompositeConstruct,
        type_vector(emitter->module, type_of(emitter, instruction), instruction->lanes), lanes,
        instruction->lanes);
}

static uint32_t emit_value(struct walk *walk, const kiln_ir_instruction *instruction) {
    struct emitter *emitter = &walk->emitter;
    struct module *module = emitter->module;
    const uint32_t immediate = (uint32_t)instruction->immediate;
    switch (instruction->op) {
    case KILN_IR_CONSTANT: return constant(emitter, instruction);
    case KILN_IR_ARGUMENT:
        return kiln_kit_spirv_argument(emitter, 8 * emitter->kernel->binding_count + immediate,
                                       instruction->type);
    case KILN_IR_LOCAL_ID: return local_id(walk, immediate);
    case KILN_IR_GROUP_ID: return built_in(walk, BUILT_IN_GROUP_ID, immediate);
    case KILN_IR_GROUP_COUNT: return built_in(walk, BUILT_IN_GROUP_COUNT, immediate);
    case KILN_IR_GET:
        return VALUE(module, SpvOpLoad, type_of(emitter, instruction),
                     operand(emitter, instruction, 0));
    case KILN_IR_POINTER:
    case KILN_IR_OFFSET: return kiln_kit_spirv_pointer(emitter, instruction);
    case KILN_IR_LOAD:
    case KILN_IR_ATOMIC:
    case KILN_IR_ATOMIC_FADD: return kiln_kit_spirv_access(emitter, instruction);
    case KILN_IR_EXTRACT:
        return VALUE(module, SpvOpCompositeExtract, type_of(emitter, instruction),
                     operand(emitter, instruction, 0), immediate);
    case KILN_IR_PACK: return pack(emitter, instruction);
    case KILN_IR_SUBGROUP_SHUFFLE:
        return shuffle(module, operand(emitter, instruction, 0), operand(emitter, instruction, 1));
    case KILN_IR_SUBGROUP_BALLOT: return ballot(module, operand(emitter, instruction, 0));
    default: return kiln_kit_spirv_arithmetic(emitter, instruction);
    }
}

/* ---- Kernels ---- */

/* Declares the variables, and notes what the whole function depends on. Returns whether the kernel
 * has f64 values. */
static bool survey(struct walk *walk) {
    struct emitter *emitter = &walk->emitter;
    bool has_f64 = false;
    for (size_t i = 0; i < emitter->kernel->instruction_count; i++) {
        const kiln_ir_instruction *instruction = &emitter->kernel->instructions[i];
        const uint32_t op = instruction->op;
        has_f64 |= instruction->type == KILN_IR_F64;
        walk->uses_subgroups |= op >= KILN_IR_SUBGROUP_SHUFFLE && op <= KILN_IR_SUBGROUP_BARRIER;
        if (op == KILN_IR_BARRIER || op == KILN_IR_FENCE || op == KILN_IR_SUBGROUP_BARRIER)
            emitter->orders_global_memory |= (instruction->immediate & KILN_IR_FENCE_GLOBAL) != 0;
        if (op == KILN_IR_VARIABLE)
            emitter->values[i].id = new_variable(emitter->module, type_of(emitter, instruction));
    }
    return has_f64;
}

static void declare_modes(const struct walk *walk, uint32_t function, bool has_f64) {
    static const struct {
        uint32_t control, capability, mode, bits;
    } controls[] = {
        {KILN_KIT_SPIRV_SPECIALS_F32, SpvCapabilitySignedZeroInfNanPreserve,
         SpvExecutionModeSignedZeroInfNanPreserve, 32},
        {KILN_KIT_SPIRV_SPECIALS_F64, SpvCapabilitySignedZeroInfNanPreserve,
         SpvExecutionModeSignedZeroInfNanPreserve, 64},
        {KILN_KIT_SPIRV_DENORMALS_F64, SpvCapabilityDenormPreserve, SpvExecutionModeDenormPreserve,
         64},
    };
    struct module *module = walk->emitter.module;
    const uint32_t *size = walk->emitter.kernel->group_size;
    const uint32_t line[] = {size[0] * size[1] * size[2], 1, 1};
    if (walk->uses_subgroups) {
        kiln_kit_spirv_require(module, SpvCapabilityGroupNonUniform, NULL);
        size = line;
    }
    PUT(module, SECTION_MODES, SpvOpExecutionMode, function, SpvExecutionModeLocalSize, size[0],
        size[1], size[2]);
    for (size_t i = 0; i < sizeof controls / sizeof *controls; i++) {
        if (!(walk->emitter.target->options[OPTION_TRAITS] & controls[i].control) ||
            (controls[i].bits == 64 && !has_f64))
            continue;
        kiln_kit_spirv_require(module, controls[i].capability, NULL);
        PUT(module, SECTION_MODES, SpvOpExecutionMode, function, controls[i].mode,
            controls[i].bits);
    }
}

static kiln_status emit_function(struct walk *walk, kiln_plugin_error *error) {
    struct emitter *emitter = &walk->emitter;
    struct module *module = emitter->module;
    const kiln_ir_kernel *kernel = emitter->kernel;
    const uint32_t nothing = kiln_kit_spirv_declare(module, SpvOpTypeVoid, 0, NULL, 0);
    const uint32_t function = VALUE(module, SpvOpFunction, nothing, SpvFunctionControlMaskNone,
                                    DECLARE(module, SpvOpTypeFunction, 0, nothing));
    emitter->entry =
        PUT(module, SECTION_ENTRIES, SpvOpEntryPoint, SpvExecutionModelGLCompute, function);
    kiln_kit_spirv_extend_text(module, SECTION_ENTRIES, emitter->entry, kernel->name);
    start_block(walk, new_id(module));
    declare_modes(walk, function, survey(walk));
    kiln_kit_spirv_declare_arrays(emitter);
    const bool is_flat =
        has_trait(emitter->target, KILN_KIT_SPIRV_LAVAPIPE) && kiln_kit_spirv_is_deep(kernel);
    if (is_flat)
        kiln_kit_spirv_start_flat(emitter, &walk->flat);
    if (has_trait(emitter->target, KILN_KIT_SPIRV_LAVAPIPE | KILN_KIT_SPIRV_NVIDIA))
        emitter->hidden_zero = hidden_zero(walk);

    for (size_t i = 0; i < kernel->instruction_count; i++) {
        const kiln_ir_instruction *instruction = &kernel->instructions[i];
        if (is_flat ? kiln_kit_spirv_flat_control(emitter, &walk->flat, i)
                    : is_skipped(walk, instruction->op))
            continue;
        if (emit_statement(walk, instruction))
            continue;
        struct value *value = &emitter->values[i];
        value->id = emit_value(walk, instruction);
        value->loop_depth = emitter->loop_depth;
        if (value->home)
            STATEMENT(module, SpvOpStore, value->home, value->id);
        if (!value->id && !module->out_of_memory)
            return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0,
                                 "the SPIR-V emitter has no IR operation %u, which %s uses",
                                 instruction->op, kernel->name);
    }
    kiln_kit_spirv_end_run(module, &walk->flat);
    end_block(walk, SpvOpReturn, NULL, 0);
    kiln_kit_spirv_put(module, SECTION_CODE, SpvOpFunctionEnd, NULL, 0);
    return KILN_OK;
}

static kiln_status check_limits(const kiln_target *target, const kiln_ir_kernel *kernel,
                                kiln_plugin_error *error) {
    for (size_t i = 0; i < kernel->object_count; i++) {
        const kiln_ir_object *object = &kernel->objects[i];
        if (object->space == KILN_IR_SPACE_CONSTANT && object->bytes / 4 > MAX_CONSTANT_WORDS)
            return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0,
                                 "%s has a constant of %u bytes, and SPIR-V allows %u; pass it in "
                                 "a buffer",
                                 kernel->name, object->bytes, 4 * MAX_CONSTANT_WORDS);
    }
    if (has_trait(target, KILN_KIT_SPIRV_LAVAPIPE) && kiln_kit_spirv_loops_too_deeply(kernel))
        return kiln_kit_fail(
            error, KILN_ERROR_UNSUPPORTED, 0,
            "%s nests its loops more deeply than this driver can; use another backend",
            kernel->name);
    return KILN_OK;
}

static kiln_status emit_kernel(struct module *module, const kiln_target *target,
                               const kiln_ir_kernel *kernel, kiln_plugin_error *error) {
    if (check_limits(target, kernel, error) != KILN_OK)
        return error->status;
    struct walk walk = {
        .emitter = {.module = module,
                    .target = target,
                    .kernel = kernel,
                    .values = calloc(kernel->instruction_count + 1, sizeof(struct value)),
                    .arrays = calloc(kernel->object_count + 1, sizeof(struct array)),
                    .regions = malloc((kernel->instruction_count / 2 + 1) * sizeof(struct region))},
    };
    const kiln_status status = walk.emitter.values && walk.emitter.arrays && walk.emitter.regions
                                   ? emit_function(&walk, error)
                                   : kiln_kit_no_memory(error);
    free(walk.emitter.values);
    free(walk.emitter.arrays);
    free(walk.emitter.regions);
    return status;
}

kiln_status kiln_kit_emit_spirv(const kiln_target *target, const kiln_ir_kernel *const *kernels,
                                size_t count, const kiln_plugin_sink *sink,
                                kiln_plugin_error *error) {
    struct module module;
    kiln_kit_spirv_start(&module);
    kiln_status status = KILN_OK;
    for (size_t i = 0; i < count && status == KILN_OK; i++)
        status = emit_kernel(&module, target, kernels[i], error);
    if (!kiln_kit_spirv_finish(&module, status == KILN_OK ? sink : NULL))
        return kiln_kit_no_memory(error);
    return status;
}
