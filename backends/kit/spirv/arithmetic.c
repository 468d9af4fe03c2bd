/* Operations on values, and the claims that go with them.
 *
 * Vulkan lets a driver regroup float arithmetic that is not marked NoContraction, which is more
 * than KILN_IR_CONTRACT allows: it would undo a compensated sum. So all of it is marked, unless
 * the module's float controls say as much, and the products that may fuse are fused here. */
#include "spirv/emitter.h"

#include <kiln/kit/nvidia.h>

enum {
    I32 = 1U << KILN_IR_I32,
    INTEGERS = I32 | 1U << KILN_IR_I64,
    F32 = 1U << KILN_IR_F32,
    FLOATS = F32 | 1U << KILN_IR_F64,
};

static const struct rule {
    uint8_t operands;
    uint16_t op;       /* the SPIR-V instruction, if there is one */
    uint8_t glsl;      /* else the extended one */
    uint8_t claimed;   /* the types for which Vulkan promises enough */
    bool has_specials; /* only if functions_keep_specials */
} rules[KILN_IR_OP_LIMIT] = {
    [KILN_IR_ADD] = {2, SpvOpIAdd},
    [KILN_IR_SUB] = {2, SpvOpISub},
    [KILN_IR_MUL] = {2, SpvOpIMul},
    [KILN_IR_SDIV] = {2, SpvOpSDiv},
    [KILN_IR_UDIV] = {2, SpvOpUDiv},
    [KILN_IR_SREM] = {2},
    [KILN_IR_UREM] = {2, SpvOpUMod},
    [KILN_IR_AND] = {2, SpvOpBitwiseAnd},
    [KILN_IR_OR] = {2, SpvOpBitwiseOr},
    [KILN_IR_XOR] = {2, SpvOpBitwiseXor},
    [KILN_IR_SHL] = {2, SpvOpShiftLeftLogical},
    [KILN_IR_SSHR] = {2, SpvOpShiftRightArithmetic},
    [KILN_IR_USHR] = {2, SpvOpShiftRightLogical},
    [KILN_IR_FADD] = {2, SpvOpFAdd},
    [KILN_IR_FSUB] = {2, SpvOpFSub},
    [KILN_IR_FMUL] = {2, SpvOpFMul},
    [KILN_IR_FDIV] = {2, SpvOpFDiv},
    [KILN_IR_FNEG] = {1, SpvOpFNegate},
    [KILN_IR_FABS] = {1, 0, GLSLstd450FAbs},
    [KILN_IR_FSQRT] = {1, 0, GLSLstd450Sqrt},
    [KILN_IR_EQ] = {2, SpvOpIEqual},
    [KILN_IR_NE] = {2, SpvOpINotEqual},
    [KILN_IR_SLT] = {2, SpvOpSLessThan},
    [KILN_IR_SLE] = {2, SpvOpSLessThanEqual},
    [KILN_IR_ULT] = {2, SpvOpULessThan},
    [KILN_IR_ULE] = {2, SpvOpULessThanEqual},
    [KILN_IR_FEQ] = {2, SpvOpFOrdEqual},
    [KILN_IR_FNE] = {2, SpvOpFUnordNotEqual},
    [KILN_IR_FLT] = {2, SpvOpFOrdLessThan},
    [KILN_IR_FLE] = {2, SpvOpFOrdLessThanEqual},
    [KILN_IR_NOT] = {1, SpvOpLogicalNot},
    [KILN_IR_SELECT] = {3, SpvOpSelect},
    [KILN_IR_SEXT] = {1, SpvOpSConvert},
    [KILN_IR_ZEXT] = {1, SpvOpUConvert},
    [KILN_IR_TRUNC] = {1, SpvOpUConvert},
    [KILN_IR_STOF] = {1, SpvOpConvertSToF},
    [KILN_IR_UTOF] = {1, SpvOpConvertUToF},
    [KILN_IR_FTOS] = {1, SpvOpConvertFToS},
    [KILN_IR_FTOU] = {1, SpvOpConvertFToU},
    [KILN_IR_FCONVERT] = {1, SpvOpFConvert},
    [KILN_IR_BITCAST] = {1, SpvOpBitcast},
    [KILN_IR_SMIN] = {2, 0, GLSLstd450SMin, INTEGERS},
    [KILN_IR_SMAX] = {2, 0, GLSLstd450SMax, INTEGERS},
    [KILN_IR_UMIN] = {2, 0, GLSLstd450UMin, INTEGERS},
    [KILN_IR_UMAX] = {2, 0, GLSLstd450UMax, INTEGERS},
    [KILN_IR_SMULHI] = {2, SpvOpSMulExtended, 0, I32},
    [KILN_IR_UMULHI] = {2, SpvOpUMulExtended, 0, I32},
    [KILN_IR_CLZ] = {1, 0, GLSLstd450FindUMsb, I32},
    [KILN_IR_POPCOUNT] = {1, SpvOpBitCount, 0, I32},
    [KILN_IR_FMA] = {3, 0, GLSLstd450Fma},
    [KILN_IR_FMIN] = {2, 0, GLSLstd450NMin, FLOATS, true},
    [KILN_IR_FMAX] = {2, 0, GLSLstd450NMax, FLOATS, true},
    [KILN_IR_FLOOR] = {1, 0, GLSLstd450Floor, F32, true},
    [KILN_IR_CEIL] = {1, 0, GLSLstd450Ceil, F32, true},
    [KILN_IR_FTRUNC] = {1, 0, GLSLstd450Trunc, F32, true},
    [KILN_IR_RINT] = {1, 0, GLSLstd450RoundEven, F32, true},
    [KILN_IR_FROM_HALF] = {1},
    [KILN_IR_TO_HALF] = {1},
    [KILN_IR_TO_HALF2] = {2},
    [KILN_IR_SDOT] = {3, SpvOpSDot},
    [KILN_IR_UDOT] = {3, SpvOpUDot},
    [KILN_IR_SUDOT] = {3, SpvOpSUDot},
    [KILN_IR_FDIV_EXACT] = {2, SpvOpFDiv},
    [KILN_IR_FSQRT_EXACT] = {1, 0, GLSLstd450Sqrt},
    [KILN_IR_RSQRT] = {1, 0, GLSLstd450InverseSqrt, F32, true},
    [KILN_IR_EXP] = {1, 0, GLSLstd450Exp},
    [KILN_IR_EXP2] = {1, 0, GLSLstd450Exp2},
    [KILN_IR_LOG] = {1, 0, GLSLstd450Log},
    [KILN_IR_LOG2] = {1, 0, GLSLstd450Log2},
    [KILN_IR_SIN] = {1, 0, GLSLstd450Sin},
    [KILN_IR_COS] = {1, 0, GLSLstd450Cos},
    [KILN_IR_POW] = {2, 0, GLSLstd450Pow},
    [KILN_IR_NATIVE_DIV] = {2, SpvOpFDiv, 0, F32},
    [KILN_IR_NATIVE_SQRT] = {1, 0, GLSLstd450Sqrt, F32},
    [KILN_IR_NATIVE_RSQRT] = {1, 0, GLSLstd450InverseSqrt, F32},
    [KILN_IR_NATIVE_EXP2] = {1, 0, GLSLstd450Exp2, F32},
    [KILN_IR_NATIVE_LOG2] = {1, 0, GLSLstd450Log2, F32},
    [KILN_IR_NATIVE_SIN] = {1, 0, GLSLstd450Sin, F32},
    [KILN_IR_NATIVE_COS] = {1, 0, GLSLstd450Cos, F32},
};

void kiln_kit_spirv_target(kiln_target *target, uint32_t push_bytes, uint32_t traits) {
    const uint32_t types = INTEGERS | (target->features & KILN_FEATURE_F64 ? FLOATS : F32);
    target->options[OPTION_PUSH_BYTES] = push_bytes;
    target->options[OPTION_TRAITS] = traits;
    target->shortfalls = KILN_SHORTFALL_F32_SQRT | KILN_SHORTFALL_F64_DIVIDE_SQRT |
                         (traits & KILN_KIT_SPIRV_DENORMALS_F64 ? 0 : KILN_SHORTFALL_F64_DENORMALS);
    for (size_t op = KILN_IR_FIRST_OPTIONAL; op < KILN_IR_OP_LIMIT; op++)
        if (!rules[op].has_specials || functions_keep_specials(target))
            target->operations[op] |= rules[op].claimed & types;
}

#define EXTENDED(module, type, ...) VALUE(module, SpvOpExtInst, type, (module)->glsl, __VA_ARGS__)

static uint32_t as_written(const struct emitter *emitter, uint32_t value) {
    if (!has_trait(emitter->target, KILN_KIT_SPIRV_FLOAT_CONTROLS2))
        DECORATE(emitter->module, value, SpvDecorationNoContraction);
    return value;
}

static uint32_t apply(struct module *module, const struct rule *rule, uint32_t type,
                      const uint32_t *operands) {
    if (rule->op)
        return kiln_kit_spirv_define(module, SECTION_CODE, rule->op, type, operands,
                                     rule->operands);
    const uint32_t words[] = {module->glsl, rule->glsl, operands[0], operands[1], operands[2]};
    return kiln_kit_spirv_define(module, SECTION_CODE, SpvOpExtInst, type, words,
                                 2 + rule->operands);
}

/* The driver regroups operations of one family, which would move the zero past the user or cancel
 * it. So a bitwise user gets a sum, and any other an or. But an or cannot hide a constant's ones,
 * nor that only the lower half of a conversion is used; and a sum with the upper half of a product
 * is itself a fault. */
static SpvOp hiding_op(const kiln_ir_instruction *user, const kiln_ir_instruction *value) {
    if (value->op == KILN_IR_FTOS || value->op == KILN_IR_FTOU)
        return SpvOpShiftRightLogical;
    if (value->op == KILN_IR_UMULHI || value->op == KILN_IR_SMULHI)
        return SpvOpBitwiseOr;
    return value->op == KILN_IR_CONSTANT || kiln_op_is(user->op, KILN_OP_BITWISE) ? SpvOpIAdd
                                                                                  : SpvOpBitwiseOr;
}

/* Applies `op` to the value and the hidden zero. */
static uint32_t hide(const struct emitter *emitter, SpvOp op, uint32_t value, uint32_t bytes,
                     uint32_t lanes) {
    struct module *module = emitter->module;
    const uint32_t type = type_vector(module, type_integer(module, bytes), lanes);
    uint32_t zero = resize(module, emitter->hidden_zero, 4, bytes);
    if (lanes > 1)
        zero = kiln_kit_spirv_define(module, SECTION_CODE, SpvOpCompositeConstruct, type,
                                     (const uint32_t[]){zero, zero, zero, zero}, lanes);
    return VALUE(module, op, type, value, zero);
}

static uint32_t hide_float(const struct emitter *emitter, uint32_t value, uint32_t bytes) {
    struct module *module = emitter->module;
    const uint32_t bits = VALUE(module, SpvOpBitcast, type_integer(module, bytes), value);
    const uint32_t hidden = hide(emitter, SpvOpBitwiseOr, bits, bytes, 1);
    return VALUE(module, SpvOpBitcast, kiln_kit_spirv_number_type(module, true, bytes), hidden);
}

static bool must_hide(const struct emitter *emitter, const kiln_ir_instruction *user,
                      const kiln_ir_instruction *value) {
    return has_trait(emitter->target, KILN_KIT_SPIRV_NVIDIA) &&
           kiln_kit_nvidia_must_hide(KILN_KIT_NVIDIA_SPIRV, emitter->kernel, user, value);
}

uint32_t kiln_kit_spirv_safe_operand(struct emitter *emitter, const kiln_ir_instruction *user,
                                     size_t index) {
    const kiln_ir_instruction *value = source(emitter, user, index);
    const uint32_t id = operand(emitter, user, index), bytes = bytes_of_type(value->type);
    if (!must_hide(emitter, user, value))
        return id;
    if (is_float_type(value->type))
        return hide_float(emitter, id, bytes);
    return hide(emitter, hiding_op(user, value), id, bytes,
                user->op == KILN_IR_STORE ? user->lanes : 1);
}

/* FNEG and FABS work on the bits: see kiln_kit_is_float_arithmetic. For an instruction other than
 * FNEG this clears the sign. */
static uint32_t change_sign(struct emitter *emitter, const kiln_ir_instruction *instruction,
                            uint32_t value) {
    struct module *module = emitter->module;
    const uint32_t bytes = bytes_of_type(instruction->type), integer = type_integer(module, bytes);
    const uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
    const bool negates = instruction->op == KILN_IR_FNEG;
    const uint32_t bits = VALUE(module, SpvOpBitcast, integer, value);
    const uint32_t changed =
        VALUE(module, negates ? SpvOpBitwiseXor : SpvOpBitwiseAnd, integer, bits,
              constant_integer(module, bytes, negates ? sign : sign - 1));
    return VALUE(module, SpvOpBitcast, type_of(emitter, instruction), changed);
}

/* For float arithmetic, where a change of sign is safe as a float operation, and free. */
static uint32_t float_operand(struct emitter *emitter, const kiln_ir_instruction *user,
                              size_t index) {
    const kiln_ir_instruction *value = source(emitter, user, index);
    if (value->op != KILN_IR_FNEG &&
        (value->op != KILN_IR_FABS || !functions_keep_specials(emitter->target)))
        return kiln_kit_spirv_safe_operand(emitter, user, index);
    const uint32_t operands[3] = {operand(emitter, value, 0)};
    const uint32_t id =
        apply(emitter->module, &rules[value->op], type_of(emitter, value), operands);
    return must_hide(emitter, user, value) ? hide_float(emitter, id, bytes_of_type(value->type))
                                           : id;
}

/* A product from outside the loop stays as it is: fusing it would hold two registers for one. */
static bool can_fuse(const struct emitter *emitter, const kiln_ir_instruction *sum, size_t side) {
    const kiln_ir_instruction *product = source(emitter, sum, side);
    return functions_keep_specials(emitter->target) && product->op == KILN_IR_FMUL &&
           (product->flags & sum->flags & KILN_IR_CONTRACT) &&
           emitter->values[sum->operands[side]].loop_depth == emitter->loop_depth;
}

static uint32_t fuse(struct emitter *emitter, const kiln_ir_instruction *sum, size_t side) {
    struct module *module = emitter->module;
    const kiln_ir_instruction *product = source(emitter, sum, side);
    const uint32_t type = type_of(emitter, sum);
    uint32_t factor = float_operand(emitter, product, 0),
             addend = float_operand(emitter, sum, 1 - side);
    if (sum->op == KILN_IR_FSUB) {
        uint32_t *subtracted = side == 1 ? &factor : &addend;
        *subtracted = VALUE(module, SpvOpFNegate, type, *subtracted);
    }
    return as_written(emitter, EXTENDED(module, type, GLSLstd450Fma, factor,
                                        float_operand(emitter, product, 1), addend));
}

/* Drivers multiply by the reciprocal, which is lost for a divisor past 2^126. Scaling both sides
 * brings it back. */
static void scale_division(struct emitter *emitter, const kiln_ir_instruction *division,
                           uint32_t *operands) {
    enum { QUARTER = 0x3e800000, ONE = 0x3f800000, TWO_TO_126 = 0x7e800000 };
    const kiln_ir_instruction *divisor = source(emitter, division, 1);
    if (divisor->op == KILN_IR_CONSTANT && (divisor->immediate & INT32_MAX) <= TWO_TO_126)
        return;
    struct module *module = emitter->module;
    const uint32_t type = type_of(emitter, division);
    const uint32_t size = functions_keep_specials(emitter->target)
                              ? EXTENDED(module, type, GLSLstd450FAbs, operands[1])
                              : change_sign(emitter, division, operands[1]);
    const uint32_t is_huge = VALUE(module, SpvOpFOrdGreaterThan, type_bool(module), size,
                                   constant_bits(module, type, 4, TWO_TO_126));
    const uint32_t quarter = constant_bits(module, type, 4, QUARTER);
    const uint32_t scale =
        VALUE(module, SpvOpSelect, type, is_huge, quarter, constant_bits(module, type, 4, ONE));
    for (size_t i = 0; i < 2; i++)
        operands[i] = as_written(emitter, VALUE(module, SpvOpFMul, type, operands[i], scale));
}

/* Vulkan leaves OpSRem undefined for negative operands. */
static uint32_t signed_remainder(const struct emitter *emitter,
                                 const kiln_ir_instruction *remainder, uint32_t a, uint32_t b) {
    struct module *module = emitter->module;
    const uint32_t type = type_of(emitter, remainder);
    const uint32_t quotient = VALUE(module, SpvOpSDiv, type, a, b);
    return VALUE(module, SpvOpISub, type, a, VALUE(module, SpvOpIMul, type, quotient, b));
}

static uint32_t dot_product(struct module *module, SpvOp op, uint32_t type,
                            const uint32_t *operands) {
    kiln_kit_spirv_require(module, SpvCapabilityDotProduct, "SPV_KHR_integer_dot_product");
    kiln_kit_spirv_require(module, SpvCapabilityDotProductInput4x8BitPacked, NULL);
    const uint32_t sum = VALUE(module, op, type, operands[0], operands[1],
                               SpvPackedVectorFormatPackedVectorFormat4x8Bit);
    return VALUE(module, SpvOpIAdd, type, sum, operands[2]);
}

/* With no id for `high`, that is zero. */
static uint32_t to_halves(struct module *module, uint32_t low, uint32_t high) {
    const uint32_t single = kiln_kit_spirv_number_type(module, true, 4);
    const uint32_t pair = type_vector(module, single, 2);
    const uint32_t both = VALUE(module, SpvOpCompositeConstruct, pair, low,
                                high ? high : constant_bits(module, single, 4, 0));
    return EXTENDED(module, type_integer(module, 4), GLSLstd450PackHalf2x16, both);
}

/* NVIDIA's driver takes a float that it knows came from a half for no NaN. */
static uint32_t from_half(struct emitter *emitter, uint32_t bits) {
    struct module *module = emitter->module;
    const uint32_t single = kiln_kit_spirv_number_type(module, true, 4);
    const uint32_t both =
        EXTENDED(module, type_vector(module, single, 2), GLSLstd450UnpackHalf2x16, bits);
    const uint32_t value = VALUE(module, SpvOpCompositeExtract, single, both, 0);
    return has_trait(emitter->target, KILN_KIT_SPIRV_NVIDIA) ? hide_float(emitter, value, 4)
                                                             : value;
}

uint32_t kiln_kit_spirv_arithmetic(struct emitter *emitter,
                                   const kiln_ir_instruction *instruction) {
    static const SpvOp logical[] = {[KILN_IR_AND] = SpvOpLogicalAnd,
                                    [KILN_IR_OR] = SpvOpLogicalOr,
                                    [KILN_IR_XOR] = SpvOpLogicalNotEqual};
    struct module *module = emitter->module;
    const uint32_t op = instruction->op;
    const struct rule *rule = &rules[op];
    if (rule->operands == 0)
        return 0;
    const uint32_t type = type_of(emitter, instruction);
    uint32_t operands[3] = {0};
    for (size_t i = 0; i < rule->operands; i++)
        operands[i] = (kiln_kit_is_float_arithmetic(op)
                           ? float_operand(emitter, instruction, i)
                           : kiln_kit_spirv_safe_operand(emitter, instruction, i));

    switch (op) {
    case KILN_IR_AND:
    case KILN_IR_OR:
    case KILN_IR_XOR:
        if (instruction->type == KILN_IR_BOOL)
            return VALUE(module, logical[op], type, operands[0], operands[1]);
        break;
    case KILN_IR_FADD:
    case KILN_IR_FSUB:
        for (size_t side = 2; side-- > 0;)
            if (can_fuse(emitter, instruction, side))
                return fuse(emitter, instruction, side);
        break;
    case KILN_IR_FDIV:
        if (instruction->type == KILN_IR_F32)
            scale_division(emitter, instruction, operands);
        break;
    case KILN_IR_FNEG:
    case KILN_IR_FABS: return change_sign(emitter, instruction, operands[0]);
    case KILN_IR_SREM: return signed_remainder(emitter, instruction, operands[0], operands[1]);
    case KILN_IR_SMULHI:
    case KILN_IR_UMULHI:
        return VALUE(module, SpvOpCompositeExtract, type,
                     apply(module, rule, DECLARE(module, SpvOpTypeStruct, 0, type, type), operands),
                     1);
    case KILN_IR_CLZ: {
        const uint32_t highest = apply(module, rule, type, operands);
        return VALUE(module, SpvOpISub, type, constant_u32(module, 31), highest);
    }
    case KILN_IR_FROM_HALF: return from_half(emitter, operands[0]);
    case KILN_IR_TO_HALF:
    case KILN_IR_TO_HALF2: return to_halves(module, operands[0], operands[1]);
    case KILN_IR_SDOT:
    case KILN_IR_UDOT:
    case KILN_IR_SUDOT: return dot_product(module, rule->op, type, operands);
    default: break;
    }
    const uint32_t result = apply(module, rule, type, operands);
    const bool rounds = op == KILN_IR_FADD || op == KILN_IR_FSUB || op == KILN_IR_FMUL ||
                        op == KILN_IR_FDIV || op == KILN_IR_FSQRT || op == KILN_IR_FMA ||
                        op == KILN_IR_FDIV_EXACT;
    return rounds ? as_written(emitter, result) : result;
}
