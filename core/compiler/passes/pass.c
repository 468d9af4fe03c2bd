/* Copying code from one builder to the next, and looking along it. */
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

void pass_start_rolled_loop(struct pass *pass, uint32_t loop) {
    kiln_ir_instruction start = pass->code[loop];
    start.immediate = 1;
    pass_emit(pass, loop, start);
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

bool pass_ends_in_jump(const struct pass *pass, uint32_t begin, uint32_t end) {
    const uint32_t last = pass_last_step(pass, begin, end);
    return last != NONE && ir_has_trait(&pass->code[last], IR_JUMP);
}
