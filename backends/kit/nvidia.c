/* The faults of NVIDIA's compilers, as seen in driver 580. Each needs the compiler to recognise a
 * sequence of operations, so hiding one operand in it is enough. The rules cover each fault's kind,
 * not just the sequences seen; tests/expressions finds them, and keeps one of each. */
#include "float_range.h"

#include <kiln/ir_operations.h>
#include <kiln/kit/nvidia.h>
#include <math.h>

enum {
    I32 = 1U << KILN_IR_I32,
    I64 = 1U << KILN_IR_I64,
    FLOATS = 1U << KILN_IR_F32 | 1U << KILN_IR_F64,
};

/* How far a rule looks back along a sum, and ahead. Past that, it assumes the worst. */
enum { DEPTH = 6, MAX_FOLLOWING = 1024 };

struct use {
    const kiln_ir_instruction *all, *user, *value;
    const kiln_ir_instruction *end; /* of all */
};

static const kiln_ir_instruction *operand_of(struct use use, const kiln_ir_instruction *of,
                                             size_t index) {
    return &use.all[of->operands[index]];
}

/* Where a search of the code around an instruction starts. */
static const kiln_ir_instruction *first_near(struct use use, const kiln_ir_instruction *middle) {
    return middle - use.all > MAX_FOLLOWING ? middle - MAX_FOLLOWING : use.all;
}

static bool is_binary(uint32_t op) {
    return kiln_op_is(op, KILN_OP_RING | KILN_OP_DIVISION | KILN_OP_BITWISE | KILN_OP_SHIFT);
}

static bool is_constant(struct use use, const kiln_ir_instruction *of, size_t index,
                        uint64_t number) {
    const kiln_ir_instruction *operand = operand_of(use, of, index);
    return operand->op == KILN_IR_CONSTANT && operand->immediate == number;
}

static bool has_no_constant(struct use use, const kiln_ir_instruction *binary) {
    return operand_of(use, binary, 0)->op != KILN_IR_CONSTANT &&
           operand_of(use, binary, 1)->op != KILN_IR_CONSTANT;
}

/* Whether the user is a minimum or maximum of the value, by name or as a choice. */
static bool feeds_extreme(struct use use, bool is_signed) {
    const uint32_t op = use.user->op;
    if (op != KILN_IR_SELECT)
        return is_signed ? op == KILN_IR_SMIN || op == KILN_IR_SMAX
                         : op == KILN_IR_UMIN || op == KILN_IR_UMAX;
    const kiln_ir_instruction *test = operand_of(use, use.user, 0);
    return (is_signed ? test->op == KILN_IR_SLT || test->op == KILN_IR_SLE
                      : test->op == KILN_IR_ULT || test->op == KILN_IR_ULE) &&
           (operand_of(use, test, 0) == use.value || operand_of(use, test, 1) == use.value);
}

/* The assembler fuses two signed minima or maxima into one instruction, and drops an operand's
 * negation as it does: `max(abs(x), y)` gives `max(x, y)`. Unrolling can turn any difference into
 * a negation, so it is the fusing that is stopped, for whatever could become a copy of the first.
 */
static bool may_fuse_extremes(struct use use) {
    const uint32_t op = use.value->op;
    if (!feeds_extreme(use, true))
        return false;
    if (is_binary(op))
        return has_no_constant(use, use.value);
    if (op == KILN_IR_SMIN || op == KILN_IR_SMAX)
        return op == use.user->op || use.user->op == KILN_IR_SELECT;
    return op == KILN_IR_GET || op == KILN_IR_SELECT;
}

static bool may_be_negated(struct use use, const kiln_ir_instruction *value, unsigned depth) {
    const uint32_t op = value->op;
    if (!kiln_op_is(op, KILN_OP_RING) && op != KILN_IR_SHL)
        return op == KILN_IR_GET || (op == KILN_IR_XOR && is_constant(use, value, 1, UINT32_MAX));
    const kiln_ir_instruction *left = operand_of(use, value, 0), *right = operand_of(use, value, 1);
    const bool by_constant = right->op == KILN_IR_CONSTANT;
    if (depth == 0 || (op == KILN_IR_SUB && !by_constant) ||
        (op == KILN_IR_MUL && by_constant && (int32_t)right->immediate < 0))
        return true;
    return may_be_negated(use, left, depth - 1) || may_be_negated(use, right, depth - 1);
}

/* It also fuses a sum with any minimum or maximum, and drops the negation of the whole sum. It
 * makes such a negation by itself: `-1 - x` becomes `-(x + 1)`. */
static bool may_fuse_negated_sum(struct use use) {
    return (feeds_extreme(use, true) || feeds_extreme(use, false)) &&
           may_be_negated(use, use.value, DEPTH);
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
    if (use.value->op != KILN_IR_SUB || kiln_op_is(user, KILN_OP_RING))
        return false;
    return is_constant(use, use.value, 0, 0) ||
           ((user == KILN_IR_SSHR || user == KILN_IR_USHR) && has_no_constant(use, use.value));
}

/* How far an instruction shifts its first operand left, at most. A product with a constant does. */
static unsigned shift_of(struct use use, const kiln_ir_instruction *step) {
    if (step->op != KILN_IR_SHL && step->op != KILN_IR_MUL)
        return 0;
    const kiln_ir_instruction *by = operand_of(use, step, 1);
    if (step->op == KILN_IR_SHL)
        return by->op == KILN_IR_CONSTANT ? by->immediate % 64 : 63;
    return by->op == KILN_IR_CONSTANT && by->immediate ? __builtin_ctzll(by->immediate) : 0;
}

static unsigned shift_within(struct use use, const kiln_ir_instruction *value, unsigned depth);

/* A loop brings back what the variable is given later. This goes round only once. */
static unsigned shift_round_loop(struct use use, const kiln_ir_instruction *get) {
    if (!use.end)
        return 0;
    if (use.end - get > MAX_FOLLOWING)
        return 64;
    unsigned total = 0;
    for (const kiln_ir_instruction *set = get; set < use.end; set++)
        if (set->op == KILN_IR_SET && set->operands[0] == get->operands[0])
            total += shift_within((struct use){use.all, use.user}, operand_of(use, set, 1), DEPTH);
    return total;
}

/* The most that a term of the value has been shifted. */
static unsigned shift_within(struct use use, const kiln_ir_instruction *value, unsigned depth) {
    if (value == use.user || depth == 0)
        return 64;
    if (value->op == KILN_IR_GET)
        return shift_round_loop(use, value);
    if (!kiln_op_is(value->op, KILN_OP_RING | KILN_OP_BITWISE) && value->op != KILN_IR_SHL)
        return 0;
    const unsigned left = shift_within(use, operand_of(use, value, 0), depth - 1);
    const unsigned right = shift_within(use, operand_of(use, value, 1), depth - 1);
    return shift_of(use, value) + (left > right ? left : right);
}

/* The assembler joins 64-bit shifts across sums, and drops one where they come to 32 bits or more,
 * as in `((x << 16) + 1 << 16) + 1 << 16`. */
static bool may_drop_shift(struct use use) {
    const unsigned own = shift_of(use, use.user);
    if (own == 0)
        return false;
    const unsigned earlier = shift_within(use, use.value, DEPTH);
    return earlier > 0 && own + earlier >= 32;
}

/* Whether the assembler may find the value to be `~x`. An or may come to all ones. */
static bool may_be_inverted(struct use use, const kiln_ir_instruction *value, unsigned depth) {
    if (value->op == KILN_IR_XOR)
        return !has_no_constant(use, value) || operand_of(use, value, 0)->op == KILN_IR_OR ||
               operand_of(use, value, 1)->op == KILN_IR_OR;
    if (depth > 0 && value->op == KILN_IR_SELECT)
        return may_be_inverted(use, operand_of(use, value, 1), depth - 1) ||
               may_be_inverted(use, operand_of(use, value, 2), depth - 1);
    if (depth == 0 || value->op != KILN_IR_GET)
        return false;
    const kiln_ir_instruction *set = first_near(use, value);
    for (; set < use.end && set - value < MAX_FOLLOWING; set++)
        if (set->op == KILN_IR_SET && set->operands[0] == value->operands[0] &&
            may_be_inverted(use, operand_of(use, set, 1), depth - 1))
            return true;
    return false;
}

/* The assembler fuses 64-bit `(~x << n) + ~y` into an instruction that the GPU does not have. */
static bool may_invert_twice(struct use use) {
    return shift_of(use, use.user) > 0 && may_be_inverted(use, use.value, 2);
}

/* Whether a term of the value has a factor that, with `factor`, may come to 1 or -1 in 32 bits. One
 * that is near enough to either gets there when a loop repeats it. */
static bool may_cancel(struct use use, const kiln_ir_instruction *value, uint32_t factor,
                       unsigned depth) {
    enum { NEAR = (1 << 22) - 1 };
    const bool is_near = (factor & NEAR) == 1 || (factor & NEAR) == NEAR;
    if (depth == 0 || !kiln_op_is(value->op, KILN_OP_RING))
        return is_near && (depth == 0 || value->op == KILN_IR_GET);
    const kiln_ir_instruction *left = operand_of(use, value, 0), *right = operand_of(use, value, 1);
    if (value->op != KILN_IR_MUL || right->op != KILN_IR_CONSTANT)
        return may_cancel(use, left, factor, depth - 1) ||
               may_cancel(use, right, factor, depth - 1);
    factor *= (uint32_t)right->immediate;
    return is_near || factor == 1 || factor == UINT32_MAX ||
           may_cancel(use, left, factor, depth - 1);
}

/* It joins 64-bit products with constants too, and drops them if the lower half comes to 1. */
static bool may_drop_product(struct use use) {
    if (use.user->op != KILN_IR_MUL)
        return false;
    const kiln_ir_instruction *by = operand_of(use, use.user, 1);
    return by->op == KILN_IR_CONSTANT && may_cancel(use, use.value, (uint32_t)by->immediate, DEPTH);
}

/* The assembler settles a 64-bit extreme of another by their constants, though only one is signed:
 * `max((ulong)min(x, 0L), 0UL)` is always 0 to it. */
static bool may_mix_signs(struct use use) {
    const bool is_choice = use.value->op == KILN_IR_SELECT;
    const uint32_t op = (is_choice ? operand_of(use, use.value, 0) : use.value)->op;
    const bool is_unsigned =
        op == KILN_IR_UMIN || op == KILN_IR_UMAX || op == KILN_IR_ULT || op == KILN_IR_ULE;
    return kiln_op_is(op, KILN_OP_EXTREME | KILN_OP_INEQUALITY) && feeds_extreme(use, is_unsigned);
}

/* Of a user with two operands. */
static const kiln_ir_instruction *other_operand(struct use use) {
    return operand_of(use, use.user, operand_of(use, use.user, 0) == use.value);
}

/* The assembler takes a 64-bit sum or difference of opposite shifts for a rotation. */
static bool may_become_rotation(struct use use) {
    return (use.user->op == KILN_IR_ADD || use.user->op == KILN_IR_SUB) &&
           (use.value->op == KILN_IR_SSHR || use.value->op == KILN_IR_USHR) &&
           shift_of(use, other_operand(use)) > 0;
}

/* The assembler takes `fmax(fmin(x, high), low)` for a clamp, which gives `low` for a NaN. A
 * choice, or a conversion that saturates, may stand for the `fmax`. */
static bool may_become_clamp(struct use use) {
    const uint32_t user = use.user->op;
    if (use.value->op != KILN_IR_FMIN)
        return false;
    return user == KILN_IR_FMAX ||
           (!has_no_constant(use, use.value) && (kiln_op_is(user, KILN_OP_COMPARISON) ||
                                                 user == KILN_IR_SELECT || user == KILN_IR_FTOU));
}

/* The assembler settles a comparison with a constant by the other side's range, though that may be
 * a NaN: `x * x >= 0` is always true to it. */
static bool may_forget_nan(struct use use) {
    const uint32_t user = use.user->op;
    if (!kiln_op_is(user, KILN_OP_COMPARISON) && user != KILN_IR_FMIN && user != KILN_IR_FMAX)
        return false;
    if (use.value->op == KILN_IR_CONSTANT || other_operand(use)->op != KILN_IR_CONSTANT)
        return false;
    const float limit = kiln_kit_float_range(use.all, other_operand(use)).low;
    const struct float_range range = kiln_kit_float_range(use.all, use.value);
    return isfinite(limit) && (limit <= range.low || limit >= range.high);
}

/* Whether the assembler may keep the two in one register, or see one constant in them. */
static bool have_same_bits(struct use use, const kiln_ir_instruction *a,
                           const kiln_ir_instruction *b) {
    a = a->op == KILN_IR_BITCAST ? operand_of(use, a, 0) : a;
    b = b->op == KILN_IR_BITCAST ? operand_of(use, b, 0) : b;
    if (a->op == KILN_IR_CONSTANT && b->op == KILN_IR_CONSTANT)
        return a->immediate == b->immediate;
    return a == b ||
           (a->op == KILN_IR_GET && b->op == KILN_IR_GET && a->operands[0] == b->operands[0]);
}

/* Whether `test` compares what the user does, in either order. */
static bool compares_same(struct use use, const kiln_ir_instruction *test) {
    const kiln_ir_instruction *a = operand_of(use, test, 0), *b = operand_of(use, test, 1);
    const kiln_ir_instruction *other = other_operand(use);
    return (have_same_bits(use, a, use.value) && have_same_bits(use, b, other)) ||
           (have_same_bits(use, b, use.value) && have_same_bits(use, a, other));
}

/* Where one branch leads to another on the same operands, the assembler gives the second the first
 * one's answer, whatever their types: `x < y ? a : (uint)x < (uint)y ? b : c` never gives `b`. So
 * each type is hidden in its own way: signed tests not at all, unsigned ones on both sides, and
 * floats on the left. */
static bool may_share_answer(struct use use) {
    const uint32_t user = use.user->op;
    const bool is_float = kiln_op_is(user, KILN_OP_COMPARISON) && use.value->type == KILN_IR_F32;
    if (is_float ? use.value != operand_of(use, use.user, 0)
                 : user != KILN_IR_ULT && user != KILN_IR_ULE)
        return false;
    const kiln_ir_instruction *at = first_near(use, use.user);
    for (; at < use.end && at - use.user < MAX_FOLLOWING; at++) {
        if (at->op != KILN_IR_IF)
            continue;
        const kiln_ir_instruction *test = operand_of(use, at, 0);
        test = test->op == KILN_IR_NOT ? operand_of(use, test, 0) : test;
        const bool is_rival = is_float ? kiln_op_is(test->op, KILN_OP_COMPARISON) &&
                                             !kiln_op_is(test->op, KILN_OP_FLOAT)
                                       : test->op == KILN_IR_SLT || test->op == KILN_IR_SLE;
        if (is_rival && compares_same(use, test))
            return true;
    }
    return false;
}

/* The assembler takes apart a constant pair that has a zero and lanes of opposite signs. In a
 * product of two such pairs it loses a sign. */
static bool may_lose_lane_sign(struct use use) {
    if ((use.user->op != KILN_IR_FMA_HALF2 && use.user->op != KILN_IR_FMA_BFLOAT2) ||
        use.value->op != KILN_IR_CONSTANT)
        return false;
    const uint64_t low = use.value->immediate, high = low >> 16;
    return (low ^ high) & 0x8000 && (!(low & INT16_MAX) || !(high & INT16_MAX));
}

/* From SPIR-V, these go wrong: exchanging the two bytes of a short, counting the bits of a narrow
 * value, and rounding to a half and back, which is left out. */
static bool is_spirv_idiom(struct use use) {
    const uint32_t user = use.user->op;
    return (use.value->op == KILN_IR_SHL && is_constant(use, use.value, 1, 8)) ||
           user == KILN_IR_POPCOUNT || user == KILN_IR_CLZ || user == KILN_IR_FROM_HALF;
}

/* From SPIR-V, the optimiser takes `UINT_MAX / x < y` and `x * y / x != y` for tests of overflow,
 * and then cannot compile what it has made of them. */
static bool may_become_overflow_test(struct use use) {
    return (use.value->op == KILN_IR_UDIV || use.value->op == KILN_IR_SDIV) &&
           (operand_of(use, use.value, 1)->op != KILN_IR_CONSTANT ||
            operand_of(use, use.value, 0)->op == KILN_IR_MUL);
}

static bool is_narrow_load(struct use use) {
    const kiln_ir_instruction *load =
        use.value->op == KILN_IR_EXTRACT ? operand_of(use, use.value, 0) : use.value;
    return load->op == KILN_IR_LOAD && load->bytes < 4 && use.user->op != KILN_IR_EXTRACT;
}

static bool is_narrow_mask(struct use use) {
    if (use.user->op != KILN_IR_AND || operand_of(use, use.user, 1) != use.value ||
        (!is_constant(use, use.user, 1, UINT8_MAX) && !is_constant(use, use.user, 1, UINT16_MAX)))
        return false;
    const uint32_t masked = operand_of(use, use.user, 0)->op;
    return kiln_op_is(masked, KILN_OP_RING | KILN_OP_BITWISE) || masked == KILN_IR_SHL ||
           masked == KILN_IR_SELECT || masked == KILN_IR_GET;
}

/* The optimiser does arithmetic in 8 or 16 bits where it sees values come from there or go there.
 * Negation, rotation, saturation and counting bits then go wrong. */
static bool may_be_narrowed(struct use use) {
    if (use.user->op == KILN_IR_STORE)
        return use.user->bytes < 4 && use.value->op != KILN_IR_LOAD &&
               use.value->op != KILN_IR_CONSTANT;
    return is_narrow_load(use) || is_narrow_mask(use) ||
           (use.user->op == KILN_IR_SSHR && use.value->op == KILN_IR_SHL);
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
    const kiln_ir_instruction *other = other_operand(use);
    const uint64_t factor = other->op == KILN_IR_CONSTANT ? other->immediate : 0;
    return narrows || (factor + 128 < 128 + 256 && factor & (factor - 1));
}

/* From SPIR-V, the optimiser does much on an i64 in 32 bits, so it gets pairs of i32 instead: see
 * REWRITE_PAIRS. Where an i64 must remain, it may see neither how that is made nor how it is used.
 * It would convert a float to an i32, if it saw that only the lower half is used. */
static bool is_wide_boundary(struct use use) {
    const uint32_t op = use.value->op;
    if (use.value->type == KILN_IR_I64)
        return op == KILN_IR_FTOS || op == KILN_IR_FTOU;
    return op == KILN_IR_TRUNC || use.user->op == KILN_IR_ZEXT;
}

/* By the type of the value that each hides, and the first input that has the fault. */
static const struct {
    bool (*applies)(struct use use);
    uint32_t types;
    kiln_kit_nvidia_input from;
} rules[] = {
    {may_fuse_extremes, I32, KILN_KIT_NVIDIA_PTX},
    {may_fuse_negated_sum, I32, KILN_KIT_NVIDIA_PTX},
    {may_fuse_product, I32, KILN_KIT_NVIDIA_PTX},
    {may_move_negation, I32, KILN_KIT_NVIDIA_PTX},
    {may_drop_shift, I64, KILN_KIT_NVIDIA_PTX},
    {may_invert_twice, I64, KILN_KIT_NVIDIA_PTX},
    {may_drop_product, I64, KILN_KIT_NVIDIA_PTX},
    {may_mix_signs, I64, KILN_KIT_NVIDIA_PTX},
    {may_become_rotation, I64, KILN_KIT_NVIDIA_PTX},
    {may_forget_nan, 1U << KILN_IR_F32, KILN_KIT_NVIDIA_PTX},
    {may_become_clamp, FLOATS, KILN_KIT_NVIDIA_PTX},
    {may_share_answer, I32 | 1U << KILN_IR_F32, KILN_KIT_NVIDIA_PTX},
    {may_lose_lane_sign, I32, KILN_KIT_NVIDIA_PTX},
    {may_be_narrowed, I32, KILN_KIT_NVIDIA_OPENCL},
    {may_become_dot_product, I32 | I64, KILN_KIT_NVIDIA_OPENCL},
    {is_spirv_idiom, I32, KILN_KIT_NVIDIA_SPIRV},
    {may_become_overflow_test, I32, KILN_KIT_NVIDIA_SPIRV},
    {is_wide_boundary, I32 | I64, KILN_KIT_NVIDIA_SPIRV},
};

bool kiln_kit_nvidia_must_hide(kiln_kit_nvidia_input input, const kiln_ir_kernel *kernel,
                               const kiln_ir_instruction *user, const kiln_ir_instruction *value) {
    const struct use use = {kernel->instructions, user, value,
                            kernel->instructions + kernel->instruction_count};
    if (value->op == KILN_IR_VARIABLE)
        return false;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (input >= rules[i].from && rules[i].types >> value->type & 1 && rules[i].applies(use))
            return true;
    return false;
}

static bool has_hidden_source(const kiln_ir_kernel *kernel, const kiln_ir_instruction *user,
                              unsigned depth) {
    for (size_t n = 0; depth > 0 && n < 3 && user->operands[n] != KILN_IR_NONE; n++) {
        const kiln_ir_instruction *value = &kernel->instructions[user->operands[n]];
        if (kiln_kit_nvidia_must_hide(KILN_KIT_NVIDIA_SPIRV, kernel, user, value) ||
            (kiln_op_is(value->op, KILN_OP_PURE) && has_hidden_source(kernel, value, depth - 1)))
            return true;
    }
    return false;
}

bool kiln_kit_nvidia_reveals(const kiln_ir_kernel *kernel, const kiln_ir_instruction *instruction) {
    return instruction->op == KILN_IR_IF && has_hidden_source(kernel, instruction, DEPTH);
}

bool kiln_kit_is_float_arithmetic(kiln_ir_op op) { return kiln_op_is(op, KILN_OP_FLOAT); }
