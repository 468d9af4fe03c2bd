/* The IR as text, for people: one instruction a line, indented by region. */
#include "base/util.h"
#include "compiler/compiler.h"
#include "compiler/ir/operations.h"

#include <inttypes.h>

static const char *const type_names[] = {"void", "bool", "i32", "i64", "f32", "f64", "ptr"};
static const char *const space_names[] = {"global", "local", "private", "constant"};
static const char *const atomic_names[] = {
    "add", "smin", "smax", "umin", "umax", "and", "or", "xor", "exchange", "compare_exchange",
};
static const char *const object_flag_names[] = {"read", "written", "distinct"};
static const char *const flag_names[] = {"contract", "volatile", "unsigned", "no_wrap", "unlikely"};

static void dump_flags(uint32_t flags, const char *const *names, size_t count, FILE *out) {
    for (size_t i = 0; i < count; i++)
        if (flags >> i & 1)
            fprintf(out, " %s", names[i]);
}

static void dump_constant(const kiln_ir_instruction *constant, FILE *out) {
    if (constant->type == KILN_IR_F32 || constant->type == KILN_IR_F64)
        fprintf(out, "%.*g", constant->type == KILN_IR_F32 ? 9 : 17,
                ir_float_number(constant->type, constant->immediate));
    else
        fprintf(out, "%" PRId64, ir_signed(constant->type, constant->immediate));
}

static void dump_details(const kiln_ir_instruction *instruction, FILE *out) {
    if (ir_names_object(instruction))
        fprintf(out, " @%u", instruction->object);
    if (instruction->op == KILN_IR_ATOMIC)
        fprintf(out, " %s", atomic_names[instruction->mode]);
    if (instruction->immediate || instruction->op == KILN_IR_EXTRACT ||
        (instruction->op >= KILN_IR_ARGUMENT && instruction->op <= KILN_IR_GROUP_COUNT))
        fprintf(out, " #%" PRId64, (int64_t)instruction->immediate);
    if (ir_has_trait(instruction, IR_ACCESS))
        fprintf(out, " %ux%u align %u", instruction->lanes, instruction->bytes,
                instruction->alignment);
    dump_flags(instruction->flags, flag_names, COUNT_OF(flag_names), out);
}

/* Constants appear where they are used. */
static void dump_instruction(const kiln_ir_kernel *kernel, uint32_t index, FILE *out) {
    const kiln_ir_instruction *instruction = &kernel->instructions[index];
    if (instruction->type != KILN_IR_VOID && instruction->op != KILN_IR_STORE)
        fprintf(out, "%%%u = ", index);
    for (const char *letter = ir_operations[instruction->op].name; *letter; letter++)
        fputc(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter, out);
    if (instruction->type != KILN_IR_VOID)
        fprintf(out, ".%s", type_names[instruction->type]);
    for (uint32_t i = 0; i < ir_operand_count(instruction); i++) {
        const kiln_ir_instruction *operand = &kernel->instructions[instruction->operands[i]];
        fputs(i ? ", " : " ", out);
        if (operand->op == KILN_IR_CONSTANT)
            dump_constant(operand, out);
        else
            fprintf(out, "%%%u", instruction->operands[i]);
    }
    dump_details(instruction, out);
    if (instruction->line && ir_has_trait(instruction, IR_ACCESS | IR_OPENS))
        fprintf(out, "  ; line %u", instruction->line);
    fputc('\n', out);
}

void ir_dump(const kiln_ir_kernel *kernel, FILE *out) {
    fprintf(out, "kernel %s, group %ux%ux%u, %u bytes of scalars\n", kernel->name,
            kernel->group_size[0], kernel->group_size[1], kernel->group_size[2],
            kernel->scalar_bytes);
    for (uint32_t i = 0; i < kernel->object_count; i++) {
        const kiln_ir_object *object = &kernel->objects[i];
        fprintf(out, "@%u = %s align %u", i, space_names[object->space], object->alignment);
        if (object->bytes)
            fprintf(out, " bytes %u", object->bytes);
        dump_flags(object->flags, object_flag_names, COUNT_OF(object_flag_names), out);
        fputc('\n', out);
    }
    int depth = 1;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const kiln_ir_instruction *instruction = &kernel->instructions[i];
        if (instruction->op == KILN_IR_CONSTANT)
            continue;
        depth -= instruction->op == KILN_IR_END || instruction->op == KILN_IR_ELSE;
        fprintf(out, "%*s", 2 * depth, "");
        dump_instruction(kernel, i, out);
        depth += ir_has_trait(instruction, IR_OPENS) || instruction->op == KILN_IR_ELSE;
    }
}
