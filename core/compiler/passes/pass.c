/* Copying code from one builder to the next. */
#include "compiler/passes/pass.h"

void pass_begin(struct pass *pass) {
    const struct ir_builder *from = pass->from;
    struct ir_builder *to = pass->to;
    pass->code = from->code.items;
    pass->count = (uint32_t)from->code.count;
    pass->objects = from->objects.items;
    pass->object_count = (uint32_t)from->objects.count;
    pass->map = ARENA_ARRAY(pass->arena, ir_value, pass->count);
    pass->progress = false;
    ir_init(to, pass->arena, from->target);
    ir_reserve(to, pass->count + pass->count / 4 + 16);
    for (uint32_t i = 0; i < pass->count; i++)
        pass->map[i] = ir_has_trait(&pass->code[i], IR_SOURCE) ? ir_emit(to, pass->code[i]) : NONE;
    for (uint32_t i = 0; i < pass->object_count; i++) {
        const ir_value bound = from->bounds.items[i];
        VECTOR_PUSH(pass->arena, &to->objects, pass->objects[i]);
        VECTOR_PUSH(pass->arena, &to->bounds, bound == NONE ? NONE : pass->map[bound]);
    }
}

kiln_ir_instruction pass_translate(const struct pass *pass, uint32_t index) {
    kiln_ir_instruction instruction = pass->code[index];
    for (uint32_t n = ir_operand_count(&instruction); n-- > 0;)
        instruction.operands[n] = pass->map[instruction.operands[n]];
    return instruction;
}

ir_value pass_emit(struct pass *pass, uint32_t index, kiln_ir_instruction instruction) {
    pass->to->line = pass->code[index].line;
    return pass->map[index] = ir_emit(pass->to, instruction);
}

void pass_copy(struct pass *pass, uint32_t index) {
    if (pass_is_step(pass, index))
        pass_emit(pass, index, pass_translate(pass, index));
}

void pass_copy_range(struct pass *pass, uint32_t begin, uint32_t end) {
    for (uint32_t i = begin; i < end; i++)
        pass_copy(pass, i);
}

void pass_start_cold_arm(struct pass *pass) {
    kiln_ir_instruction arm = ir_instruction(KILN_IR_ELSE, KILN_IR_VOID, NONE, NONE, NONE);
    arm.flags = IR_COLD;
    ir_emit(pass->to, arm);
}

uint32_t pass_last_step(const struct pass *pass, uint32_t begin, uint32_t end) {
    for (; end > begin; end--)
        if (pass_is_step(pass, end - 1))
            return end - 1;
    return NONE;
}

bool pass_has_trait(const struct pass *pass, uint32_t begin, uint32_t end, unsigned traits) {
    for (uint32_t i = begin; i < end; i++)
        if (ir_has_trait(&pass->code[i], traits))
            return true;
    return false;
}

bool access_is_fixed(const struct ir_builder *builder, const kiln_ir_instruction *access,
                     uint32_t *out_offset) {
    const kiln_ir_object *object = &builder->objects.items[access->object];
    uint64_t offset = 0, bytes = object->bytes;
    if (object->space == KILN_IR_SPACE_GLOBAL ||
        !ir_is_constant(builder, access->operands[0], &offset))
        return false;
    if (access->flags & IR_CHECKED &&
        !ir_is_constant(builder, builder->bounds.items[access->object], &bytes))
        return false;
    offset += access->immediate;
    *out_offset = (uint32_t)offset;
    return offset < bytes && offset + access_width(access) <= bytes &&
           offset % access->alignment == 0;
}

bool pass_ends_in_jump(const struct pass *pass, uint32_t begin, uint32_t end) {
    const uint32_t last = pass_last_step(pass, begin, end);
    return last != NONE && ir_has_trait(&pass->code[last], IR_JUMP);
}

bool accesses_are_alike(const kiln_ir_instruction *a, const kiln_ir_instruction *b) {
    return ir_has_trait(a, IR_ACCESS) && a->object == b->object &&
           a->operands[0] == b->operands[0] && a->immediate == b->immediate && a->type == b->type &&
           a->lanes == b->lanes && a->bytes == b->bytes;
}

bool accesses_overlap(const struct pass *pass, const kiln_ir_instruction *a,
                      const kiln_ir_instruction *b) {
    const kiln_ir_object *first = &pass->objects[a->object], *second = &pass->objects[b->object];
    if (first != second)
        return first->space == KILN_IR_SPACE_GLOBAL && second->space == KILN_IR_SPACE_GLOBAL &&
               !((first->flags | second->flags) & KILN_IR_OBJECT_DISTINCT);
    return a->operands[0] != b->operands[0] || b->immediate - a->immediate < access_width(a) ||
           a->immediate - b->immediate < access_width(b);
}

const bool *objects_find_shared(const struct pass *pass) {
    bool *is_shared = ARENA_ARRAY(pass->arena, bool, pass->object_count);
    for (uint32_t n = 0; n < pass->object_count; n++)
        is_shared[n] = pass->objects[n].space == KILN_IR_SPACE_GLOBAL &&
                       !(pass->objects[n].flags & KILN_IR_OBJECT_DISTINCT);
    for (uint32_t i = 0; i < pass->count; i++) {
        const kiln_ir_instruction *access = &pass->code[i];
        if (ir_has_trait(access, IR_ACCESS) &&
            (access->op != KILN_IR_LOAD || access->flags & KILN_IR_VOLATILE))
            is_shared[access->object] |=
                pass->objects[access->object].space != KILN_IR_SPACE_PRIVATE;
    }
    return is_shared;
}
