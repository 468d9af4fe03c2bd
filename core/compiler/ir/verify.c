/* Checks a kernel against the rules of <kiln/ir.h>, so that backends need not. Each check returns
 * the broken rule as text, or NULL. */
#include "base/error.h"
#include "base/util.h"
#include "compiler/ir/operations.h"

#include <stdlib.h>

#define NONE KILN_IR_NONE
#define RULE(condition, text)                                                                      \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return text;                                                                           \
    } while (0)

struct region {
    uint32_t start;    /* the IF, ELSE, LOOP or BLOCK */
    uint8_t breakable; /* the innermost LOOP or BLOCK's op, or 0 */
};

struct verifier {
    const kiln_ir_kernel *kernel;
    const kiln_target *target;
    uint32_t *depths;       /* for each instruction */
    struct region *regions; /* by depth; the kernel itself is 0 */
    uint32_t depth;
};

static bool is_alignment(uint32_t bytes) {
    return bytes >= 1 && bytes <= 16 && (bytes & (bytes - 1)) == 0;
}

static const char *check_object(const kiln_ir_kernel *kernel, uint32_t index) {
    const kiln_ir_object *object = &kernel->objects[index];
    const bool is_global = object->space == KILN_IR_SPACE_GLOBAL;
    RULE(object->space <= KILN_IR_SPACE_CONSTANT, "an object has an unknown space");
    RULE(is_global == (index < kernel->binding_count), "the bindings are not the global objects");
    RULE(is_alignment(object->alignment), "an object has a bad alignment");
    RULE(is_global ? object->bytes == 0
                   : object->bytes > 0 && object->bytes % max_u64(object->alignment, 4) == 0,
         "an object has a bad size");
    RULE(object->space != KILN_IR_SPACE_CONSTANT ||
             (object->data && !(object->flags & KILN_IR_OBJECT_WRITTEN)),
         "a constant object is written or has no data");
    return NULL;
}

static const char *check_kernel(const kiln_ir_kernel *kernel) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    RULE(kernel->size == sizeof *kernel, "its size is wrong");
    RULE(kernel->name && strncmp(kernel->name, "kiln_", 5) == 0 &&
             kernel->name[strspn(kernel->name, letters)] == 0,
         "its name is malformed");
    RULE(kernel->group_size[0] && kernel->group_size[1] && kernel->group_size[2],
         "its group is empty");
    RULE(kernel->scalar_bytes % 4 == 0, "its scalars are not whole words");
    RULE(kernel->binding_count <= kernel->object_count, "it has more bindings than objects");
    for (uint32_t i = 0; i < kernel->object_count; i++) {
        const char *broken = check_object(kernel, i);
        RULE(!broken, broken);
    }
    return NULL;
}

/* The type of operand n, as a set. */
static unsigned operand_types(const kiln_ir_instruction *instruction,
                              const kiln_ir_instruction *first, uint32_t n) {
    const unsigned own = ir_operations[instruction->op].operand_types;
    if (n == 0 && own)
        return own;
    if (n == 1 && instruction->op == KILN_IR_OFFSET)
        return 1U << KILN_IR_I32 | 1U << KILN_IR_I64;
    if (n == 1 && ir_has_trait(instruction, IR_SHIFT))
        return 1U << KILN_IR_I32;
    const bool follows_first =
        instruction->op == KILN_IR_SET || ir_has_trait(instruction, IR_COMPARISON);
    return 1U << (follows_first ? first->type : instruction->type);
}

static const char *check_operand(const struct verifier *verifier, uint32_t index, uint32_t n) {
    const kiln_ir_instruction *code = verifier->kernel->instructions, *user = &code[index];
    const ir_value value = user->operands[n];
    RULE(value < index, "an operand does not come before it");
    const kiln_ir_instruction *operand = &code[value], *first = &code[user->operands[0]];
    const uint32_t depth = verifier->depths[value];
    RULE(depth <= verifier->depth && verifier->regions[depth].start <= value,
         "an operand is not visible");
    RULE(operand->op != KILN_IR_STORE && operand_types(user, first, n) >> operand->type & 1,
         "an operand has the wrong type");
    RULE((operand->op == KILN_IR_VARIABLE) ==
             (n == 0 && (user->op == KILN_IR_GET || user->op == KILN_IR_SET)),
         "only GET and SET name a variable");
    RULE(operand->type != KILN_IR_PTR ||
             operand->object == (user->op == KILN_IR_SET ? first : user)->object,
         "a pointer changes its object");
    const bool is_vector = operand->op == KILN_IR_LOAD && operand->lanes > 1;
    RULE(is_vector == (user->op == KILN_IR_EXTRACT), "only EXTRACT takes a LOAD of several lanes");
    RULE(!is_vector || user->immediate < operand->lanes, "there is no such lane");
    const bool wants_pack = user->op == KILN_IR_STORE && n == 1 && user->lanes > 1;
    RULE((operand->op == KILN_IR_PACK) == wants_pack &&
             (!wants_pack || operand->lanes == user->lanes),
         "only a STORE of as many lanes takes a PACK");
    return NULL;
}

static const char *check_access(const struct verifier *verifier,
                                const kiln_ir_instruction *access) {
    const kiln_ir_object *object = &verifier->kernel->objects[access->object];
    const bool is_atomic = access->op != KILN_IR_LOAD && access->op != KILN_IR_STORE;
    const bool is_narrow = access->bytes == 1 || access->bytes == 2;
    RULE(access->lanes == 1 || (!is_atomic && (access->lanes == 2 || access->lanes == 4)),
         "it has a bad number of lanes");
    RULE(is_narrow ? access->type == KILN_IR_I32 && access->lanes == 1 && !is_atomic
                   : access->bytes == ir_type_bytes(access->type),
         "its width does not suit its type");
    RULE(access->lanes * access->bytes <= 16, "it is wider than 16 bytes");
    RULE(is_alignment(access->alignment) && access->alignment >= access->bytes,
         "it has a bad alignment");
    RULE((int64_t)access->immediate == (int32_t)access->immediate, "its displacement is too large");
    RULE(!(access->flags & IR_CHECKED), "its check was not expanded");
    RULE(access->op == KILN_IR_STORE || object->flags & KILN_IR_OBJECT_READ,
         "its object is not marked as read");
    RULE(access->op == KILN_IR_LOAD || object->flags & KILN_IR_OBJECT_WRITTEN,
         "its object is not marked as written");
    RULE(!is_atomic || object->space <= KILN_IR_SPACE_LOCAL, "atomics need global or local memory");
    RULE(access->op != KILN_IR_ATOMIC || access->mode <= KILN_IR_ATOMIC_COMPARE_EXCHANGE,
         "its mode is unknown");
    RULE(access->op != KILN_IR_ATOMIC || access->type == KILN_IR_I32 ||
             verifier->target->features & KILN_FEATURE_ATOMIC64,
         "the target has no 64-bit atomics");
    return NULL;
}

static const char *check_particulars(const struct verifier *verifier,
                                     const kiln_ir_instruction *instruction) {
    const uint64_t immediate = instruction->immediate;
    const uint32_t bytes = ir_type_bytes(instruction->type);
    switch (instruction->op) {
    case KILN_IR_CONSTANT:
        RULE(immediate <= ir_type_mask(instruction->type), "its bits do not fit its type");
        return NULL;
    case KILN_IR_ARGUMENT:
        RULE(immediate % bytes == 0 && immediate / bytes < verifier->kernel->scalar_bytes / bytes,
             "it is misaligned or outside the scalars");
        return NULL;
    case KILN_IR_LOCAL_ID:
    case KILN_IR_GROUP_ID:
    case KILN_IR_GROUP_COUNT: RULE(immediate < 3, "there is no such axis"); return NULL;
    case KILN_IR_VARIABLE: RULE(verifier->depth == 0, "it stands in a region"); return NULL;
    case KILN_IR_OFFSET:
        RULE(immediate >= 1 && immediate <= INT32_MAX, "it has a bad scale");
        return NULL;
    case KILN_IR_BARRIER:
    case KILN_IR_FENCE:
    case KILN_IR_SUBGROUP_BARRIER:
        RULE(immediate <= (KILN_IR_FENCE_LOCAL | KILN_IR_FENCE_GLOBAL), "it orders unknown memory");
        return NULL;
    case KILN_IR_FCONVERT:
    case KILN_IR_BITCAST: {
        const unsigned from = verifier->kernel->instructions[instruction->operands[0]].type;
        RULE(from != instruction->type &&
                 (ir_type_bytes(from) == bytes) == (instruction->op == KILN_IR_BITCAST),
             "it cannot convert between these types");
        return NULL;
    }
    default:
        return ir_has_trait(instruction, IR_ACCESS) ? check_access(verifier, instruction) : NULL;
    }
}

static const char *check_control(struct verifier *verifier, uint32_t index) {
    const kiln_ir_kernel *kernel = verifier->kernel;
    const kiln_ir_instruction *code = kernel->instructions;
    const kiln_ir_op op = code[index].op;
    struct region *region = &verifier->regions[verifier->depth];
    verifier->depths[index] = verifier->depth;
    if (ir_has_trait(&code[index], IR_OPENS)) {
        verifier->regions[++verifier->depth] =
            (struct region){index, op == KILN_IR_IF ? region->breakable : op};
    } else if (op == KILN_IR_ELSE) {
        RULE(verifier->depth > 0 && code[region->start].op == KILN_IR_IF, "it follows no IF");
        region->start = index;
    } else if (op == KILN_IR_END) {
        RULE(verifier->depth > 0, "it closes no region");
        verifier->depth--;
    } else if (ir_has_trait(&code[index], IR_JUMP)) {
        RULE(op != KILN_IR_BREAK || region->breakable, "it stands in no LOOP or BLOCK");
        RULE(op != KILN_IR_CONTINUE || region->breakable == KILN_IR_LOOP,
             "it stands in a BLOCK or in no LOOP");
        RULE(index + 1 == kernel->instruction_count || code[index + 1].op == KILN_IR_END ||
                 code[index + 1].op == KILN_IR_ELSE,
             "it is not last in its region");
    }
    return NULL;
}

static const char *check_instruction(struct verifier *verifier, uint32_t index) {
    const kiln_ir_instruction *instruction = &verifier->kernel->instructions[index];
    const kiln_ir_op op = instruction->op;
    const uint32_t features = verifier->target->features;
    RULE(instruction->type <= KILN_IR_PTR && ir_operations[op].results >> instruction->type & 1,
         "there is no such operation of this type");
    RULE(kiln_target_has(verifier->target, op, instruction->type), "the target does not claim it");
    RULE(instruction->type != KILN_IR_F64 || features & KILN_FEATURE_F64, "the target has no f64");
    RULE(op < KILN_IR_SUBGROUP_SHUFFLE || op > KILN_IR_SUBGROUP_BARRIER ||
             features & KILN_FEATURE_SUBGROUPS,
         "the target has no subgroups");
    RULE(!ir_names_object(instruction) || instruction->object < verifier->kernel->object_count,
         "there is no such object");
    RULE(op != KILN_IR_PACK || instruction->lanes == 2 || instruction->lanes == 4,
         "it has a bad number of lanes");
    const uint32_t count = ir_operand_count(instruction);
    for (uint32_t n = 0; n < count; n++) {
        const char *broken = check_operand(verifier, index, n);
        RULE(!broken, broken);
    }
    const char *broken = check_particulars(verifier, instruction);
    RULE(!broken, broken);
    for (uint32_t n = count; n < COUNT_OF(instruction->operands); n++)
        RULE(instruction->operands[n] == NONE, "an unused operand is set");
    return check_control(verifier, index);
}

static kiln_status check_code(struct verifier *verifier) {
    const kiln_ir_kernel *kernel = verifier->kernel;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const char *broken = check_instruction(verifier, i);
        const char *name = ir_operations[kernel->instructions[i].op].name;
        if (broken)
            return error_set(
                KILN_ERROR_COMPILE, "internal error: invalid IR in %s at %%%u (%s, line %u): %s",
                kernel->name, i, name ? name : "unknown", kernel->instructions[i].line, broken);
    }
    if (verifier->depth > 0)
        return error_set(KILN_ERROR_COMPILE,
                         "internal error: invalid IR in %s: the region at %%%u has no END",
                         kernel->name, verifier->regions[verifier->depth].start);
    return KILN_OK;
}

kiln_status ir_verify(const kiln_ir_kernel *kernel, const kiln_target *target) {
    const char *broken = check_kernel(kernel);
    if (broken)
        return error_set(KILN_ERROR_COMPILE, "internal error: invalid IR kernel: %s", broken);
    const size_t count = (size_t)kernel->instruction_count + 1;
    struct verifier verifier = {.kernel = kernel,
                                .target = target,
                                .depths = calloc(count, sizeof(uint32_t)),
                                .regions = calloc(count, sizeof(struct region))};
    const kiln_status status =
        verifier.depths && verifier.regions ? check_code(&verifier) : error_no_host_memory();
    free(verifier.depths);
    free(verifier.regions);
    return status;
}
