/* Turns a builder's lenient code into a kernel that keeps the IR's rules. */
#include "compiler/ir/operations.h"

static uint32_t *order_objects(const struct ir_builder *builder, kiln_ir_kernel *kernel) {
    uint32_t *origins = ARENA_ARRAY(builder->arena, uint32_t, builder->objects.count);
    kernel->object_count = 0;
    for (uint32_t i = 0; i < builder->objects.count; i++)
        if (builder->objects.items[i].space == KILN_IR_SPACE_GLOBAL)
            origins[kernel->object_count++] = i;
    kernel->binding_count = kernel->object_count;
    for (uint32_t i = 0; i < builder->objects.count; i++)
        if (builder->objects.items[i].space != KILN_IR_SPACE_GLOBAL)
            origins[kernel->object_count++] = i;
    return origins;
}

/* Gives each instruction's new index, or KILN_IR_NONE if it is dropped. */
static const ir_value *order_instructions(const struct ir_builder *builder,
                                          kiln_ir_kernel *kernel) {
    const kiln_ir_instruction *code = builder->code.items;
    const uint32_t count = (uint32_t)builder->code.count;
    ir_value *map = ARENA_ARRAY(builder->arena, ir_value, count);
    kernel->instruction_count = 0;
    for (uint32_t i = 0; i < count; i++)
        map[i] = ir_has_trait(&code[i], IR_SOURCE) ? kernel->instruction_count++ : KILN_IR_NONE;
    for (uint32_t i = 0; i < count; i++) {
        if (code[i].op != IR_REMOVED && map[i] == KILN_IR_NONE)
            map[i] = kernel->instruction_count++;
        if (ir_has_trait(&code[i], IR_JUMP))
            i = ir_region_end(code, count, i) - 1;
    }
    return map;
}

const uint32_t *ir_finish(const struct ir_builder *builder, kiln_ir_kernel *kernel) {
    const uint32_t *origins = order_objects(builder, kernel);
    uint32_t *numbers = ARENA_ARRAY(builder->arena, uint32_t, kernel->object_count);
    kiln_ir_object *objects = ARENA_ARRAY(builder->arena, kiln_ir_object, kernel->object_count);
    for (uint32_t i = 0; i < kernel->object_count; i++) {
        numbers[origins[i]] = i;
        objects[i] = builder->objects.items[origins[i]];
        objects[i].flags &= ~(KILN_IR_OBJECT_READ | KILN_IR_OBJECT_WRITTEN);
    }
    const ir_value *map = order_instructions(builder, kernel);
    kiln_ir_instruction *code =
        ARENA_ARRAY(builder->arena, kiln_ir_instruction, kernel->instruction_count);
    for (uint32_t i = 0; i < builder->code.count; i++) {
        if (map[i] == KILN_IR_NONE)
            continue;
        kiln_ir_instruction *instruction = &code[map[i]];
        *instruction = *ir_at(builder, i);
        for (uint32_t n = 0; n < ir_operand_count(instruction); n++)
            instruction->operands[n] = map[instruction->operands[n]];
        if (ir_names_object(instruction))
            instruction->object = numbers[instruction->object];
        if (ir_has_trait(instruction, IR_ACCESS))
            objects[instruction->object].flags |=
                (instruction->op != KILN_IR_STORE ? KILN_IR_OBJECT_READ : 0) |
                (instruction->op != KILN_IR_LOAD ? KILN_IR_OBJECT_WRITTEN : 0);
    }
    kernel->size = sizeof *kernel;
    kernel->instructions = code;
    kernel->objects = objects;
    return origins;
}
