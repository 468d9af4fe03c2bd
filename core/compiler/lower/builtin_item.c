/* The work-item functions. What depends on an axis is an i64. */
#include "compiler/lower/builtin.h"

enum { AXES = 3 };

static bool has_flag(const struct lowering *lowering, uint32_t flags) {
    return (lowering->key->flags & flags) != 0;
}

static ir_value extended(struct lowering *lowering, ir_value value) {
    return ir_convert(lowering->ir, KILN_IR_ZEXT, KILN_IR_I64, value);
}

static ir_value local_size(struct lowering *lowering, uint32_t axis) {
    return ir_i64(lowering->ir, lowering->key->group_size[axis]);
}

static ir_value narrow_local_id(struct lowering *lowering, uint32_t axis) {
    return lowering->key->group_size[axis] == 1 ? ir_i32(lowering->ir, 0)
                                                : ir_id(lowering->ir, KILN_IR_LOCAL_ID, axis);
}

static ir_value local_id(struct lowering *lowering, uint32_t axis) {
    return extended(lowering, narrow_local_id(lowering, axis));
}

static ir_value group_id(struct lowering *lowering, uint32_t axis) {
    const ir_value id = extended(lowering, ir_id(lowering->ir, KILN_IR_GROUP_ID, axis));
    if (!has_flag(lowering, VARIANT_WIDE_GRID))
        return id;
    return ir_binary(lowering->ir, KILN_IR_ADD, lower_slot(lowering, SLOT_FIRST_GROUP, axis), id);
}

static ir_value global_offset(struct lowering *lowering, uint32_t axis) {
    return has_flag(lowering, VARIANT_WIDE_GRID) ? lower_slot(lowering, SLOT_GLOBAL_OFFSET, axis)
                                                 : ir_i64(lowering->ir, 0);
}

/* groups * size + items, in 32 bits where the grid is small. */
static ir_value items_in(struct lowering *lowering, uint32_t axis, ir_value groups,
                         ir_value items) {
    struct ir_builder *ir = lowering->ir;
    const kiln_ir_type type = has_flag(lowering, VARIANT_WIDE_GRID) ? KILN_IR_I64 : KILN_IR_I32;
    const ir_value whole =
        ir_binary_constant(ir, KILN_IR_MUL, ir_convert(ir, KILN_IR_TRUNC, type, groups),
                           lowering->key->group_size[axis]);
    return extended(lowering,
                    ir_binary(ir, KILN_IR_ADD, whole, ir_convert(ir, KILN_IR_TRUNC, type, items)));
}

static ir_value place_in_grid(struct lowering *lowering, uint32_t axis) {
    const ir_value group = group_id(lowering, axis);
    return items_in(lowering, axis, group, local_id(lowering, axis));
}

ir_value lower_global_id(struct lowering *lowering, uint32_t axis) {
    const ir_value place = place_in_grid(lowering, axis);
    return ir_binary(lowering->ir, KILN_IR_ADD, place, global_offset(lowering, axis));
}

static ir_value group_count(struct lowering *lowering, uint32_t axis) {
    if (!has_flag(lowering, VARIANT_WIDE_GRID))
        return extended(lowering, ir_id(lowering->ir, KILN_IR_GROUP_COUNT, axis));
    return ir_binary_constant(lowering->ir, KILN_IR_UDIV,
                              lower_slot(lowering, SLOT_GLOBAL_SIZE, axis),
                              lowering->key->group_size[axis]);
}

static ir_value global_size(struct lowering *lowering, uint32_t axis) {
    if (has_flag(lowering, VARIANT_WIDE_GRID | VARIANT_TAIL))
        return extended(lowering, lower_slot(lowering, SLOT_GLOBAL_SIZE, axis));
    return items_in(lowering, axis, group_count(lowering, axis), ir_i64(lowering->ir, 0));
}

ir_value lower_in_grid(struct lowering *lowering) {
    struct ir_builder *ir = lowering->ir;
    ir_value inside = ir_bool(ir, true);
    for (uint32_t axis = 0; axis < AXES; axis++) {
        if (lowering->key->group_size[axis] == 1)
            continue;
        const ir_value size = lower_slot(lowering, SLOT_GLOBAL_SIZE, axis);
        const ir_value place =
            ir_convert(ir, KILN_IR_TRUNC, ir_type(ir, size), place_in_grid(lowering, axis));
        inside = ir_binary(ir, KILN_IR_AND, inside, ir_binary(ir, KILN_IR_ULT, place, size));
    }
    return inside;
}

enum query { GLOBAL_ID, LOCAL_ID, GROUP_ID, GLOBAL_OFFSET, GLOBAL_SIZE, LOCAL_SIZE, GROUP_COUNT };

static ir_value query_axis(struct lowering *lowering, const struct call *call, const ir_value *x) {
    static ir_value (*const queries[])(struct lowering *, uint32_t) = {
        [GLOBAL_ID] = lower_global_id,   [LOCAL_ID] = local_id,       [GROUP_ID] = group_id,
        [GLOBAL_OFFSET] = global_offset, [GLOBAL_SIZE] = global_size, [LOCAL_SIZE] = local_size,
        [GROUP_COUNT] = group_count};
    struct ir_builder *ir = lowering->ir;
    ir_value answer = ir_i64(ir, call->detail >= GLOBAL_SIZE); /* past the last axis */
    for (uint32_t axis = 0; axis < AXES; axis++) {
        const ir_value is_asked = ir_binary_constant(ir, KILN_IR_EQ, x[0], axis);
        if (is_asked != ir_bool(ir, false))
            answer = ir_select(ir, is_asked, queries[call->detail](lowering, axis), answer);
    }
    return answer;
}

static struct value work_dimensions(struct lowering *lowering, const struct call *call) {
    return lower_scalar(call->result->kind, lower_slot(lowering, SLOT_DIMENSIONS, 0));
}

ir_value lower_linear_id(struct lowering *lowering) {
    struct ir_builder *ir = lowering->ir;
    ir_value id = ir_i32(ir, 0);
    for (uint32_t axis = AXES; axis-- > 0;) {
        id = ir_binary_constant(ir, KILN_IR_MUL, id, lowering->key->group_size[axis]);
        id = ir_binary(ir, KILN_IR_ADD, id, narrow_local_id(lowering, axis));
    }
    return id;
}

const struct builtin_rule lower_item_rules[] = {
    {"get_global_id", NULL, query_axis, GLOBAL_ID},
    {"get_local_id", NULL, query_axis, LOCAL_ID},
    {"get_group_id", NULL, query_axis, GROUP_ID},
    {"get_global_offset", NULL, query_axis, GLOBAL_OFFSET},
    {"get_global_size", NULL, query_axis, GLOBAL_SIZE},
    {"get_local_size", NULL, query_axis, LOCAL_SIZE},
    {"get_num_groups", NULL, query_axis, GROUP_COUNT},
    {"get_work_dim", work_dimensions},
    {0},
};
