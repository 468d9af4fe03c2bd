/* The built-in functions on memory: vector loads and stores, copies, atomics and fences. */
#include "compiler/lower/builtin.h"

#include <math.h>

enum { ALL_FENCES = KILN_IR_FENCE_LOCAL | KILN_IR_FENCE_GLOBAL }; /* as CLK_*_MEM_FENCE are */

static struct memory pointed_to(const struct call *call, uint32_t argument) {
    const struct value *pointer = &call->arguments[argument];
    return (struct memory){.pointer = pointer->pointer,
                           .alignment = pointer->type->element->alignment,
                           .is_volatile = pointer->type->qualifiers.is_volatile,
                           .at = call->expression->at};
}

/* ---- Vectors ---- */

/* The last two arguments count vectors from a pointer. `detail` says whether they are aligned. */
static struct memory vector_memory(struct lowering *lowering, const struct call *call) {
    const uint32_t last = call->expression->argument_count - 1,
                   width = call->expression->builtin.width;
    const uint32_t bytes =
        call->arguments[last].type->element->bytes * (call->detail && width == 3 ? 4 : width);
    struct memory memory = pointed_to(call, last);
    memory.pointer = lower_advance(lowering, memory.pointer, call->arguments[last - 1].lanes[0],
                                   TYPE_ULONG, bytes);
    if (call->detail)
        memory.alignment = bytes;
    return memory;
}

static struct value load_vector(struct lowering *lowering, const struct call *call) {
    const struct memory memory = vector_memory(lowering, call);
    const enum type_kind kind = call->arguments[1].type->element->kind;
    struct value result = {0};
    lower_load_lanes(lowering, &memory, kind, call->result->lanes, result.lanes);
    for (uint32_t lane = 0; lane < call->result->lanes; lane++)
        result.lanes[lane] = lower_cast(lowering, kind, call->result->kind, result.lanes[lane]);
    return result;
}

static struct value store_vector(struct lowering *lowering, const struct call *call) {
    const struct memory memory = vector_memory(lowering, call);
    const enum type_kind kind = call->arguments[2].type->element->kind;
    struct value value = call->arguments[0];
    for (uint32_t lane = 0; lane < value.type->lanes; lane++)
        value.lanes[lane] = lower_convert(lowering, call->kind, kind, value.lanes[lane],
                                          call->expression->builtin.rounding, false);
    lower_store_lanes(lowering, &memory, kind, value.type->lanes, value.lanes);
    return value;
}

/* ---- Copies by the group ---- */

/* Each work-item copies its share at once; waiting for the event is a barrier. */
static struct value copy_by_group(struct lowering *lowering, const struct call *call) {
    struct ir_builder *ir = lowering->ir;
    const struct type *type = call->arguments[0].type->element;
    const ir_value stride = call->detail ? call->arguments[3].lanes[0] : ir_i64(ir, 1);
    const struct counted_loop loop = lower_count_from(
        lowering, ir_convert(ir, KILN_IR_ZEXT, KILN_IR_I64, lower_linear_id(lowering)),
        call->arguments[2].lanes[0]);
    struct memory ends[] = {pointed_to(call, 0), pointed_to(call, 1)};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const bool is_local = call->arguments[i].type->qualifiers.space == SPACE_LOCAL;
        const ir_value index =
            is_local ? loop.index : ir_binary(ir, KILN_IR_MUL, loop.index, stride);
        ends[i].pointer = lower_advance(lowering, ends[i].pointer, index, TYPE_ULONG, type->bytes);
    }
    lower_copy(lowering, &ends[0], &ends[1], type);
    lower_count_by(lowering, loop, lower_group_items(lowering));
    return lower_scalar(TYPE_INT, ir_i32(ir, 1));
}

static struct value wait_for_copies(struct lowering *lowering, const struct call *call) {
    (void)call;
    ir_control(lowering->ir, KILN_IR_BARRIER, ALL_FENCES);
    return (struct value){0};
}

static struct value ignore(struct lowering *lowering, const struct call *call) {
    (void)lowering, (void)call;
    return (struct value){0};
}

static struct value synchronize(struct lowering *lowering, const struct call *call) {
    uint64_t fences;
    if (!ir_is_constant(lowering->ir, call->arguments[0].lanes[0], &fences))
        fences = ALL_FENCES;
    const bool is_alone = call->detail == KILN_IR_SUBGROUP_BARRIER &&
                          !(lowering->target->features & KILN_FEATURE_SUBGROUPS);
    if (!is_alone && (fences & ALL_FENCES || call->detail != KILN_IR_FENCE))
        ir_control(lowering->ir, call->detail, fences & ALL_FENCES);
    return (struct value){0};
}

/* ---- Atomics ---- */

static enum type_kind atomic_kind(const struct call *call) { return call->result->kind; }

static ir_value update(struct lowering *lowering, const struct call *call, kiln_ir_op op,
                       kiln_ir_atomic mode, ir_value b, ir_value c) {
    const struct memory memory = pointed_to(call, 0);
    if (call->result->bytes == 8 && !(lowering->target->features & KILN_FEATURE_ATOMIC64))
        lower_fail(lowering, "this device has no 64-bit atomics");
    struct access access = {.op = op,
                            .mode = mode,
                            .type = ir_type(lowering->ir, b),
                            .lanes = 1,
                            .bytes = call->result->bytes,
                            .operands = {b, c}};
    lower_access(lowering, &memory, &access);
    return access.results[0];
}

static ir_value update_bits(struct lowering *lowering, const struct call *call, kiln_ir_atomic mode,
                            ir_value bits) {
    return lower_from_bits(lowering, atomic_kind(call),
                           update(lowering, call, KILN_IR_ATOMIC, mode, bits, KILN_IR_NONE));
}

static struct value atomic_bits(struct lowering *lowering, const struct call *call) {
    const ir_value bits = lower_to_bits(lowering, atomic_kind(call), call->arguments[1].lanes[0]);
    return lower_scalar(atomic_kind(call), update_bits(lowering, call, call->detail, bits));
}

/* Adds the operand or 1, or with `detail` subtracts it. */
static struct value atomic_add(struct lowering *lowering, const struct call *call) {
    const enum type_kind kind = atomic_kind(call);
    ir_value amount = call->expression->argument_count > 1
                          ? call->arguments[1].lanes[0]
                          : ir_constant(lowering->ir, lower_type(kind), 1);
    if (call->detail)
        amount = lower_operate(lowering, OPERATION_NEGATE, kind, amount, KILN_IR_NONE, 0);
    return lower_scalar(kind, update(lowering, call,
                                     lower_is_float(kind) ? KILN_IR_ATOMIC_FADD : KILN_IR_ATOMIC,
                                     KILN_IR_ATOMIC_ADD, amount, KILN_IR_NONE));
}

/* Positive floats are ordered as signed integers, and negative ones as unsigned integers reversed.
 * Sets the variable `old`. */
static void order_bits(struct lowering *lowering, const struct call *call, bool largest,
                       ir_value bits, ir_value old) {
    struct ir_builder *ir = lowering->ir;
    ir_if(ir, lower_top_bit(lowering, bits), 0);
    ir_set(ir, old,
           update(lowering, call, KILN_IR_ATOMIC,
                  largest ? KILN_IR_ATOMIC_UMIN : KILN_IR_ATOMIC_UMAX, bits, KILN_IR_NONE));
    ir_else(ir);
    ir_set(ir, old,
           update(lowering, call, KILN_IR_ATOMIC,
                  largest ? KILN_IR_ATOMIC_SMAX : KILN_IR_ATOMIC_SMIN, bits, KILN_IR_NONE));
    ir_end(ir);
}

/* NaNs lie past both ends of that order. One in the operand becomes the NaN that always loses. One
 * in memory that would always win is swapped for the operand, unless another item does so first. */
static ir_value atomic_float_extreme(struct lowering *lowering, const struct call *call,
                                     bool largest) {
    struct ir_builder *ir = lowering->ir;
    const enum type_kind kind = atomic_kind(call);
    ir_value bits = lower_to_bits(lowering, kind, call->arguments[1].lanes[0]);
    const uint64_t all_but_sign = UINT64_MAX >> (65 - lower_width(kind));
    const ir_value infinity =
        lower_to_bits(lowering, kind, ir_float(ir, lower_type(kind), INFINITY));
    /* A test on floats may fold away, and lavapipe compares a float's bare bits as a float. */
    const ir_value is_nan = ir_binary(ir, KILN_IR_ULT, infinity,
                                      ir_binary_constant(ir, KILN_IR_AND, bits, all_but_sign));
    bits = ir_select(ir, is_nan,
                     ir_constant(ir, ir_type(ir, bits), largest ? UINT64_MAX : all_but_sign), bits);
    const ir_value old = ir_variable(ir, ir_type(ir, bits), 0);
    order_bits(lowering, call, largest, bits, old);

    const ir_value seen = ir_get(ir, old);
    const ir_value end =
        largest ? infinity : ir_binary_constant(ir, KILN_IR_OR, infinity, ~all_but_sign);
    ir_if(ir, ir_binary(ir, largest ? KILN_IR_SLT : KILN_IR_ULT, end, seen), 0);
    const ir_value found =
        update(lowering, call, KILN_IR_ATOMIC, KILN_IR_ATOMIC_COMPARE_EXCHANGE, seen, bits);
    ir_if(ir, ir_binary(ir, KILN_IR_NE, found, seen), 0);
    order_bits(lowering, call, largest, bits, old);
    ir_end(ir);
    ir_end(ir);
    return lower_from_bits(lowering, kind, ir_get(ir, old));
}

static struct value atomic_extreme(struct lowering *lowering, const struct call *call) {
    const enum type_kind kind = atomic_kind(call);
    const kiln_ir_atomic least = lower_is_signed(kind) ? KILN_IR_ATOMIC_SMIN : KILN_IR_ATOMIC_UMIN;
    return lower_scalar(
        kind, lower_is_float(kind)
                  ? atomic_float_extreme(lowering, call, call->detail)
                  : update_bits(lowering, call, least + call->detail, call->arguments[1].lanes[0]));
}

static struct value atomic_compare_exchange(struct lowering *lowering, const struct call *call) {
    return lower_scalar(atomic_kind(call),
                        update(lowering, call, KILN_IR_ATOMIC, KILN_IR_ATOMIC_COMPARE_EXCHANGE,
                               call->arguments[1].lanes[0], call->arguments[2].lanes[0]));
}

const struct builtin_rule lower_memory_rules[] = {
    {"vload", load_vector},
    {"vload_half", load_vector},
    {"vloada_half", load_vector, NULL, true},
    {"vstore", store_vector},
    {"vstore_half", store_vector},
    {"vstorea_half", store_vector, NULL, true},
    {"async_work_group_copy", copy_by_group},
    {"async_work_group_strided_copy", copy_by_group, NULL, true},
    {"wait_group_events", wait_for_copies},
    {"prefetch", ignore},
    {"printf", lower_printf},

    {"barrier", synchronize, NULL, KILN_IR_BARRIER},
    {"sub_group_barrier", synchronize, NULL, KILN_IR_SUBGROUP_BARRIER},
    {"mem_fence", synchronize, NULL, KILN_IR_FENCE},
    {"read_mem_fence", synchronize, NULL, KILN_IR_FENCE},
    {"write_mem_fence", synchronize, NULL, KILN_IR_FENCE},

    {"atomic_add", atomic_add},
    {"atomic_inc", atomic_add},
    {"atomic_sub", atomic_add, NULL, true},
    {"atomic_dec", atomic_add, NULL, true},
    {"atomic_min", atomic_extreme},
    {"atomic_max", atomic_extreme, NULL, true},
    {"atomic_and", atomic_bits, NULL, KILN_IR_ATOMIC_AND},
    {"atomic_or", atomic_bits, NULL, KILN_IR_ATOMIC_OR},
    {"atomic_xor", atomic_bits, NULL, KILN_IR_ATOMIC_XOR},
    {"atomic_xchg", atomic_bits, NULL, KILN_IR_ATOMIC_EXCHANGE},
    {"atomic_cmpxchg", atomic_compare_exchange},
    {0},
};
