/* The faults of NVIDIA's compilers, as seen in driver 580. Each needs the compiler to recognise a
 * sequence of operations, so hiding one operand in it is enough. The rules cover each fault's kind,
 * not just the sequences seen; tests/expressions finds them, and keeps one of each. */
#include <kiln/kit/nvidia.h>

enum {
    I32 = 1U << KILN_IR_I32,
    I64 = 1U << KILN_IR_I64,
    FLOATS = 1U << KILN_IR_F32 | 1U << KILN_IR_F64,
};

struct use {
    const kiln_ir_instruction *all, *user, *value;
};

static const kiln_ir_instruction *operand_of(struct use use, const kiln_ir_instruction *of,
                                             size_t index) {
    return &use.all[of->operands[index]];
}

static bool is_binary(uint32_t op) { return op >= KILN_IR_ADD && op <= KILN_IR_USHR; }
static bool is_extreme(uint32_t op) { return op >= KILN_IR_SMIN && op <= KILN_IR_UMAX; }
static bool is_comparison(uint32_t op) { return op >= KILN_IR_EQ && op <= KILN_IR_ULE; }

static bool is_constant(struct use use, const kiln_ir_instruction *of, size_t index,
                        uint64_t number) {
    const kiln_ir_instruction *operand = operand_of(use, of, index);
    return operand->op == KILN_IR_CONSTANT && operand->immediate == number;
}

static bool has_no_constant(struct use use, const kiln_ir_instruction *binary) {
    return operand_of(use, binary, 0)->op != KILN_IR_CONSTANT &&
           operand_of(use, binary, 1)->op != KILN_IR_CONSTANT;
}

/* Whether the user is a signed minimum or maximum of the value, by name or as a choice. */
static bool feeds_extreme(struct use use) {
    if (use.user->op != KILN_IR_SELECT)
        return use.user->op == KILN_IR_SMIN || use.user->op == KILN_IR_SMAX;
    const kiln_ir_instruction *test = operand_of(use, use.user, 0);
    return (test->op == KILN_IR_SLT || test->op == KILN_IR_SLE) &&
           (operand_of(use, test, 0) == use.value || operand_of(use, test, 1) == use.value);
}

/* The assembler fuses two signed minima or maxima into one instruction, and drops an operand's
 * negation as it does: `max(abs(x), y)` gives `max(x, y)`. Unrolling can turn any difference into
 * a negation, so it is the fusing that is stopped, for whatever could become a copy of the first.
 */
static bool may_fuse_extremes(struct use use) {
    const uint32_t op = use.value->op;
    if (!feeds_extreme(use))
        return false;
    if (is_binary(op))
        return has_no_constant(use, use.value);
    if (op == KILN_IR_SMIN || op == KILN_IR_SMAX)
        return op == use.user->op || use.user->op == KILN_IR_SELECT;
    return op == KILN_IR_GET || op == KILN_IR_SELECT;
}

/* The assembler fuses the upper half of a product with a sum, and then loses a carry, or a term if
 * several sums share it. */
static bool may_fuse_product(struct use use) {
    return (use.value->op == KILN_IR_UMULHI || use.value->op == KILN_IR_SMULHI) &&
           use.user->op != KILN_IR_SSHR && use.user->op != KILN_IR_USHR;
}

/* The assembler also moves a negation into a shift right that it fuses with a sum, where it means
 * something else. And the optimiser makes minima of code that shows none. So a plain negation is
 * safe only in arithmetic, and a shift must not see a difference that may become one. */
static bool may_move_negation(struct use use) {
    const uint32_t user = use.user->op;
    if (use.value->op != KILN_IR_SUB || (user >= KILN_IR_ADD && user <= KILN_IR_MUL))
        return false;
    return is_constant(use, use.value, 0, 0) ||
           ((user == KILN_IR_SSHR || user == KILN_IR_USHR) && has_no_constant(use, use.value));
}

/* The assembler drops a shift from `((x << 16 << 16) + 1) << 16`, in 64 bits. */
static bool may_drop_shift(struct use use) {
    return use.user->op == KILN_IR_SHL && use.value->op == KILN_IR_SHL;
}

/* The assembler takes `fmax(fmin(x, high), low)` for a clamp, which gives `low` for a NaN. */
static bool may_become_clamp(struct use use) {
    return use.user->op == KILN_IR_FMAX && use.value->op == KILN_IR_FMIN;
}

/* From SPIR-V, these go wrong: exchanging the two bytes of a short, counting the bits of a narrow
 * value, testing the lowest bit of an i64, and rounding to a half and back, which is left out. */
static bool is_spirv_idiom(struct use use) {
    const uint32_t user = use.user->op;
    return (use.value->op == KILN_IR_SHL && is_constant(use, use.value, 1, 8)) ||
           use.value->op == KILN_IR_TRUNC || user == KILN_IR_POPCOUNT || user == KILN_IR_CLZ ||
           user == KILN_IR_FROM_HALF;
}

static bool is_narrow_load(struct use use) {
    const kiln_ir_instruction *load =
        use.value->op == KILN_IR_EXTRACT ? operand_of(use, use.value, 0) : use.value;
    return load->op == KILN_IR_LOAD && load->bytes < 4 && use.user->op != KILN_IR_EXTRACT;
}

/* The optimiser does arithmetic in 8 or 16 bits where it sees values come from there or go there.
 * Negation, rotation, saturation and counting bits then go wrong. */
static bool may_be_narrowed(struct use use) {
    if (use.user->op == KILN_IR_STORE)
        return use.user->bytes < 4 && use.value->op != KILN_IR_LOAD &&
               use.value->op != KILN_IR_CONSTANT;
    return is_narrow_load(use) || (use.user->op == KILN_IR_SSHR && use.value->op == KILN_IR_SHL);
}

/* The optimiser makes a 32-bit dot product of a 64-bit sum, where it knows that each product has a
 * factor of 8 bits and one of 16. A product with a power of two is a shift to it. */
static bool may_become_dot_product(struct use use) {
    const uint32_t user = use.user->op, op = use.value->op;
    const bool narrows = op == KILN_IR_AND || op == KILN_IR_SSHR || op == KILN_IR_USHR;
    if (user == KILN_IR_ZEXT || user == KILN_IR_SEXT)
        return narrows;
    if (user != KILN_IR_MUL || use.user->type != KILN_IR_I64 || op == KILN_IR_CONSTANT)
        return false;
    const kiln_ir_instruction *other =
        operand_of(use, use.user, operand_of(use, use.user, 0) == use.value);
    const uint64_t factor = other->op == KILN_IR_CONSTANT ? other->immediate : 0;
    return narrows || (factor + 128 < 128 + 256 && factor & (factor - 1));
}

/* From SPIR-V, whatever the optimiser makes of an i64 but plain arithmetic may be done in 32 bits:
 * a saturated sum, a comparison of shifted values, a product with one bit. And a product with 2^31
 * takes that for negative, and a test of the lowest bit alone may be always true. */
static bool may_lose_upper_half(struct use use) {
    const uint32_t user = use.user->op, op = use.value->op;
    const uint64_t number = use.value->immediate;
    if (user == KILN_IR_SELECT || user == KILN_IR_SET)
        return op == KILN_IR_CONSTANT && (number == 0 || number == UINT64_MAX ||
                                          number == INT64_MAX || number == (uint64_t)INT64_MIN);
    const bool is_choice = op == KILN_IR_SELECT || is_extreme(op);
    if (user == KILN_IR_ADD || user == KILN_IR_SUB)
        return is_choice;
    if (user == KILN_IR_SHL)
        return is_constant(use, use.user, 1, 31);
    if (user == KILN_IR_AND)
        return op == KILN_IR_CONSTANT
                   ? number == 1
                   : op == KILN_IR_ZEXT || op == KILN_IR_SEXT || op == KILN_IR_SELECT ||
                         op == KILN_IR_USHR || op == KILN_IR_AND;
    if (user == KILN_IR_MUL && op == KILN_IR_CONSTANT)
        return number == 1U << 31;
    if (user == KILN_IR_MUL)
        return is_choice || (is_binary(op) && op > KILN_IR_MUL);
    return (is_comparison(user) || is_extreme(user)) && (is_choice || is_binary(op));
}

/* From SPIR-V, a float becomes an i32 where only the lower half of its i64 is used. And what is
 * computed from one 64-bit quotient is taken to hold for the next. */
static bool is_fragile_wide_result(struct use use) {
    const uint32_t op = use.value->op;
    return op == KILN_IR_FTOS || op == KILN_IR_FTOU || (op >= KILN_IR_SDIV && op <= KILN_IR_UREM);
}

/* By the type of the value that each hides, and the first input that has the fault. */
static const struct {
    bool (*applies)(struct use use);
    uint32_t types;
    kiln_kit_nvidia_input from;
} rules[] = {
    {may_fuse_extremes, I32, KILN_KIT_NVIDIA_PTX},
    {may_fuse_product, I32, KILN_KIT_NVIDIA_PTX},
    {may_move_negation, I32, KILN_KIT_NVIDIA_PTX},
    {may_drop_shift, I64, KILN_KIT_NVIDIA_PTX},
    {may_become_clamp, FLOATS, KILN_KIT_NVIDIA_PTX},
    {may_be_narrowed, I32, KILN_KIT_NVIDIA_OPENCL},
    {may_become_dot_product, I32 | I64, KILN_KIT_NVIDIA_OPENCL},
    {is_spirv_idiom, I32, KILN_KIT_NVIDIA_SPIRV},
    {may_lose_upper_half, I64, KILN_KIT_NVIDIA_SPIRV},
    {is_fragile_wide_result, I64, KILN_KIT_NVIDIA_SPIRV},
};

bool kiln_kit_nvidia_must_hide(kiln_kit_nvidia_input input, const kiln_ir_kernel *kernel,
                               const kiln_ir_instruction *user, const kiln_ir_instruction *value) {
    const struct use use = {kernel->instructions, user, value};
    if (value->op == KILN_IR_VARIABLE)
        return false;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (input >= rules[i].from && rules[i].types >> value->type & 1 && rules[i].applies(use))
            return true;
    return false;
}

bool kiln_kit_is_float_arithmetic(kiln_ir_op op) {
    return (op >= KILN_IR_FADD && op <= KILN_IR_FDIV) || op == KILN_IR_FSQRT ||
           (op >= KILN_IR_FEQ && op <= KILN_IR_FLE) ||
           (op >= KILN_IR_FTOS && op <= KILN_IR_FCONVERT) ||
           (op >= KILN_IR_FMA && op <= KILN_IR_NATIVE_COS);
}
