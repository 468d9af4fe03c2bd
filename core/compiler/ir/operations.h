/* What the builder, the verifier and the passes know about each operation. */
#ifndef KILN_COMPILER_IR_OPERATIONS_H
#define KILN_COMPILER_IR_OPERATIONS_H

#include "compiler/ir/builder.h"

enum {
    IR_SOURCE = 1U << 0,      /* depends on nothing, and is visible everywhere in a builder */
    IR_PURE = 1U << 1,        /* depends on its operands alone, and may run speculatively */
    IR_COMMUTATIVE = 1U << 2, /* in a and b */
    IR_COMPARISON = 1U << 3,
    IR_SHIFT = 1U << 4,
    IR_COSTLY = 1U << 5, /* not worth running speculatively */
    IR_ACCESS = 1U << 6,
    IR_OPENS = 1U << 7,
    IR_JUMP = 1U << 8,
    IR_ORDERS = 1U << 9,      /* other items' writes may become visible here */
    IR_COLLECTIVE = 1U << 10, /* several items must reach this very instruction together */
};

/* An `op` that the passes leave in place of an instruction, and ir_finish drops. */
enum { IR_REMOVED = 0 };

struct ir_operation {
    const char *name; /* NULL where there is no such operation */
    uint16_t traits;
    uint8_t operands;      /* the most; PACK and ATOMIC may have fewer */
    uint8_t results;       /* bit (1 << type) for each type that it may have */
    uint8_t operand_types; /* likewise for a, where that may differ from the result; else 0 */
};

extern const struct ir_operation ir_operations[KILN_IR_OP_LIMIT];

static inline bool ir_has_trait(const kiln_ir_instruction *instruction, unsigned traits) {
    return (ir_operations[instruction->op].traits & traits) != 0;
}

/* How many of its operands are values. */
static inline uint32_t ir_operand_count(const kiln_ir_instruction *instruction) {
    if (instruction->op == KILN_IR_PACK)
        return instruction->lanes;
    if (instruction->op == KILN_IR_ATOMIC)
        return instruction->mode == KILN_IR_ATOMIC_COMPARE_EXCHANGE ? 3 : 2;
    return ir_operations[instruction->op].operands;
}

static inline bool ir_names_object(const kiln_ir_instruction *instruction) {
    return instruction->type == KILN_IR_PTR || ir_has_trait(instruction, IR_ACCESS);
}

static inline bool ir_is_wide(unsigned type) { return type == KILN_IR_I64 || type == KILN_IR_F64; }
static inline bool ir_is_integer(unsigned type) {
    return type == KILN_IR_I32 || type == KILN_IR_I64;
}
static inline uint32_t ir_type_bytes(unsigned type) { return ir_is_wide(type) ? 8 : 4; }
/* The integer type of the same width. */
static inline kiln_ir_type ir_bits_type(unsigned type) {
    return ir_is_wide(type) ? KILN_IR_I64 : KILN_IR_I32;
}
static inline uint64_t ir_type_mask(unsigned type) {
    return type == KILN_IR_BOOL ? 1 : ir_is_wide(type) ? UINT64_MAX : UINT32_MAX;
}
static inline int64_t ir_signed(unsigned type, uint64_t bits) {
    return type == KILN_IR_I32 ? (int32_t)bits : (int64_t)bits;
}

static inline kiln_ir_instruction ir_instruction(kiln_ir_op op, kiln_ir_type type, ir_value a,
                                                 ir_value b, ir_value c) {
    return (kiln_ir_instruction){.op = op, .type = type, .operands = {a, b, c, KILN_IR_NONE}};
}

uint64_t ir_float_bits(kiln_ir_type type, double number);
double ir_float_number(kiln_ir_type type, uint64_t bits);

/* Whether a value may be used at the end of the code. */
bool ir_is_visible(const struct ir_builder *builder, ir_value value);

/* Makes room for `count` instructions in an empty builder. */
void ir_reserve(struct ir_builder *builder, size_t count);

/* What a STORE of these lanes takes: a PACK, or the only value. */
ir_value ir_pack(struct ir_builder *builder, const ir_value *values, uint32_t lanes);

/* The ELSE or END that ends the region in which `index` stands, or `count`. */
uint32_t ir_region_end(const kiln_ir_instruction *code, uint32_t count, uint32_t index);

/* Computes a pure instruction from its operands' bits, with a of `operand_type`. Fails where the
 * result is unspecified or up to the device. */
bool ir_evaluate(const kiln_ir_instruction *instruction, kiln_ir_type operand_type,
                 const uint64_t *operands, uint64_t *out_bits);

/* A simpler value that equals the pure instruction, or KILN_IR_NONE. */
ir_value ir_fold(struct ir_builder *builder, const kiln_ir_instruction *instruction);

/* An optional operation in terms of others, or KILN_IR_NONE if it is not a simple one. */
ir_value ir_expand(struct ir_builder *builder, const kiln_ir_instruction *instruction);

#endif
