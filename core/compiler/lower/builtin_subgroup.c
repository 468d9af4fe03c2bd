/* The subgroup functions, from the IR's shuffle and ballot. Items that did not make the call run
 * along (see masking.c), and add nothing to a result. */
#include "compiler/lower/builtin.h"

#include <math.h>

/* ---- The shape of subgroups ---- */

static uint32_t full_size(const struct lowering *lowering) {
    return lowering->target->features & KILN_FEATURE_SUBGROUPS ? lowering->target->subgroup_size
                                                               : 1;
}

static uint32_t largest_size(const struct lowering *lowering) {
    return min_u64(full_size(lowering), lower_group_items(lowering));
}

static ir_value own_lane(struct lowering *lowering) {
    return ir_binary_constant(lowering->ir, KILN_IR_AND, lower_linear_id(lowering),
                              full_size(lowering) - 1);
}

static ir_value own_size(struct lowering *lowering) {
    struct ir_builder *ir = lowering->ir;
    if (lower_group_items(lowering) % largest_size(lowering) == 0)
        return ir_i32(ir, largest_size(lowering));
    const ir_value first =
        ir_binary_constant(ir, KILN_IR_AND, lower_linear_id(lowering), ~(full_size(lowering) - 1));
    const ir_value left =
        ir_binary(ir, KILN_IR_SUB, ir_i32(ir, lower_group_items(lowering)), first);
    return ir_binary_constant(ir, KILN_IR_UMIN, left, full_size(lowering));
}

enum shape { OWN_SIZE, LARGEST_SIZE, SUBGROUP_COUNT, SUBGROUP_ID, OWN_LANE };

static ir_value query_shape(struct lowering *lowering, const struct call *call, const ir_value *x) {
    struct ir_builder *ir = lowering->ir;
    const uint32_t size = full_size(lowering);
    (void)x;
    switch (call->detail) {
    case OWN_SIZE: return own_size(lowering);
    case LARGEST_SIZE: return ir_i32(ir, largest_size(lowering));
    case SUBGROUP_COUNT: return ir_i32(ir, (lower_group_items(lowering) + size - 1) / size);
    case SUBGROUP_ID: return ir_binary_constant(ir, KILN_IR_UDIV, lower_linear_id(lowering), size);
    default: return own_lane(lowering);
    }
}

/* ---- Shuffles ---- */

static ir_value from_lane(struct lowering *lowering, enum type_kind kind, ir_value value,
                          ir_value lane) {
    struct ir_builder *ir = lowering->ir;
    if (full_size(lowering) == 1)
        return value;
    const struct type *words = type_of(TYPE_UINT, lower_width(kind) == 64 ? 2 : 1);
    struct value parts = lower_scalar(kind, value);
    if (lower_type(kind) != KILN_IR_I32)
        parts = lower_bitcast(lowering, &parts, words);
    lane = ir_binary_constant(ir, KILN_IR_AND, lane, full_size(lowering) - 1);
    for (uint32_t i = 0; i < words->lanes; i++)
        parts.lanes[i] = ir_binary(ir, KILN_IR_SUBGROUP_SHUFFLE, parts.lanes[i], lane);
    return lower_type(kind) == KILN_IR_I32
               ? parts.lanes[0]
               : lower_bitcast(lowering, &parts, type_of(kind, 1)).lanes[0];
}

/* `detail` is the operation that gives the source from the own lane and the operand, or 0. */
static ir_value shuffle(struct lowering *lowering, const struct call *call, const ir_value *x) {
    ir_value lane = x[1];
    if (call->detail)
        lane = ir_binary(lowering->ir, call->detail, own_lane(lowering), lane);
    return from_lane(lowering, call->kind, x[0], lane);
}

/* ---- Scans and reductions ---- */

enum combination { SUM, LEAST, LARGEST };

static ir_value combine(struct lowering *lowering, const struct call *call, ir_value a,
                        ir_value b) {
    return call->detail == SUM ? lower_operate(lowering, OPERATION_ADD, call->kind, a, b, 0)
                               : lower_extreme(lowering, call->detail == LARGEST, call->kind, a, b);
}

/* What changes nothing when it is combined. For a sum of floats that is minus zero. */
static ir_value identity(struct lowering *lowering, const struct call *call, double zero) {
    const double number = call->detail == SUM ? zero : call->detail == LEAST ? INFINITY : -INFINITY;
    return lower_convert(lowering, TYPE_FLOAT, call->kind,
                         ir_float(lowering->ir, KILN_IR_F32, number), ROUNDING_DEFAULT, true);
}

static ir_value own_share(struct lowering *lowering, const struct call *call, ir_value value) {
    return ir_select(lowering->ir, lower_is_active(lowering), value,
                     identity(lowering, call, -0.0));
}

/* The value `distance` lanes below, where `*out_exists`. */
static ir_value from_below(struct lowering *lowering, const struct call *call, ir_value value,
                           uint32_t distance, ir_value *out_exists) {
    struct ir_builder *ir = lowering->ir;
    const ir_value lane = own_lane(lowering);
    *out_exists = ir_binary(ir, KILN_IR_ULE, ir_i32(ir, distance), lane);
    return from_lane(
        lowering, call->kind, value,
        ir_select(ir, *out_exists, ir_binary_constant(ir, KILN_IR_SUB, lane, distance), lane));
}

static ir_value scan_inclusive(struct lowering *lowering, const struct call *call,
                               const ir_value *x) {
    ir_value value = own_share(lowering, call, x[0]), exists;
    for (uint32_t distance = 1; distance < largest_size(lowering); distance *= 2) {
        const ir_value below = from_below(lowering, call, value, distance, &exists);
        value = ir_select(lowering->ir, exists, combine(lowering, call, below, value), value);
    }
    return value;
}

static ir_value scan_exclusive(struct lowering *lowering, const struct call *call,
                               const ir_value *x) {
    ir_value exists;
    const ir_value below =
        from_below(lowering, call, scan_inclusive(lowering, call, x), 1, &exists);
    return ir_select(lowering->ir, exists, below, identity(lowering, call, 0));
}

static ir_value reduce(struct lowering *lowering, const struct call *call, const ir_value *x) {
    struct ir_builder *ir = lowering->ir;
    const uint32_t size = largest_size(lowering);
    if (lower_group_items(lowering) % size != 0 || (size & (size - 1)) != 0) {
        const ir_value last = ir_binary_constant(ir, KILN_IR_SUB, own_size(lowering), 1);
        return from_lane(lowering, call->kind, scan_inclusive(lowering, call, x), last);
    }
    ir_value value = own_share(lowering, call, x[0]);
    for (uint32_t distance = size / 2; distance > 0; distance /= 2) {
        const ir_value partner = ir_binary_constant(ir, KILN_IR_XOR, own_lane(lowering), distance);
        value = combine(lowering, call, value, from_lane(lowering, call->kind, value, partner));
    }
    return value;
}

/* ---- Ballots: an i64 here, and the first half of a uint4 in the source ---- */

static ir_value ballot_of(struct lowering *lowering, ir_value truth) {
    truth = ir_binary(lowering->ir, KILN_IR_AND, truth, lower_is_active(lowering));
    return full_size(lowering) == 1 ? lower_cast(lowering, TYPE_BOOL, TYPE_ULONG, truth)
                                    : ir_unary(lowering->ir, KILN_IR_SUBGROUP_BALLOT, truth);
}

static struct value as_words(struct lowering *lowering, const struct call *call, ir_value bits) {
    const struct value halves = {.type = type_of(TYPE_ULONG, 2),
                                 .lanes = {bits, ir_i64(lowering->ir, 0)}};
    return lower_bitcast(lowering, &halves, call->result);
}

/* The i32 place of the highest bit that is set, or of the lowest. */
static ir_value find_bit(struct lowering *lowering, ir_value bits, bool lowest) {
    struct ir_builder *ir = lowering->ir;
    if (lowest)
        bits = ir_binary(ir, KILN_IR_AND, bits, ir_binary(ir, KILN_IR_SUB, ir_i64(ir, 0), bits));
    const ir_value zeros =
        lower_cast(lowering, TYPE_ULONG, TYPE_UINT, ir_unary(ir, KILN_IR_CLZ, bits));
    return ir_binary(ir, KILN_IR_SUB, ir_i32(ir, 63), zeros);
}

static ir_value broadcast_first(struct lowering *lowering, const struct call *call,
                                const ir_value *x) {
    const ir_value callers = ballot_of(lowering, ir_bool(lowering->ir, true));
    return from_lane(lowering, call->kind, x[0], find_bit(lowering, callers, true));
}

static struct value ballot(struct lowering *lowering, const struct call *call) {
    const ir_value truth = lower_cast(lowering, call->kind, TYPE_BOOL, call->arguments[0].lanes[0]);
    return as_words(lowering, call, ballot_of(lowering, truth));
}

/* With `detail`, whether all agree: none is against. */
static ir_value vote(struct lowering *lowering, const struct call *call, const ir_value *x) {
    struct ir_builder *ir = lowering->ir;
    const kiln_ir_op test = call->detail ? KILN_IR_EQ : KILN_IR_NE;
    const ir_value bits = ballot_of(lowering, ir_binary_constant(ir, test, x[0], 0));
    return lower_truth(lowering, call->result, ir_binary_constant(ir, test, bits, 0));
}

enum { BELOW = 1, OWN = 2, ABOVE = 4, ALL_LANES = BELOW | OWN | ABOVE };

static ir_value mask_of(struct lowering *lowering, uint32_t parts) {
    struct ir_builder *ir = lowering->ir;
    const ir_value own = ir_binary(ir, KILN_IR_SHL, ir_i64(ir, 1), own_lane(lowering));
    const ir_value below = ir_binary_constant(ir, KILN_IR_SUB, own, 1);
    const ir_value all = ir_binary(ir, KILN_IR_USHR, ir_i64(ir, UINT64_MAX),
                                   ir_binary(ir, KILN_IR_SUB, ir_i32(ir, 64), own_size(lowering)));
    const ir_value masks[] = {
        below, own, ir_binary(ir, KILN_IR_XOR, all, ir_binary(ir, KILN_IR_OR, below, own))};
    ir_value mask = ir_i64(ir, 0);
    for (size_t i = 0; i < COUNT_OF(masks); i++)
        if (parts >> i & 1)
            mask = ir_binary(ir, KILN_IR_OR, mask, masks[i]);
    return parts == ALL_LANES ? all : mask;
}

static struct value lane_mask(struct lowering *lowering, const struct call *call) {
    return as_words(lowering, call, mask_of(lowering, call->detail));
}

static ir_value given_bits(struct lowering *lowering, const struct call *call, uint32_t parts) {
    const ir_value bits =
        lower_bitcast(lowering, &call->arguments[0], type_of(TYPE_ULONG, 2)).lanes[0];
    return ir_binary(lowering->ir, KILN_IR_AND, bits, mask_of(lowering, parts));
}

static struct value count_votes(struct lowering *lowering, const struct call *call) {
    const ir_value count =
        ir_unary(lowering->ir, KILN_IR_POPCOUNT, given_bits(lowering, call, call->detail));
    return lower_scalar(TYPE_UINT, lower_cast(lowering, TYPE_ULONG, TYPE_UINT, count));
}

static struct value extract_vote(struct lowering *lowering, const struct call *call) {
    struct ir_builder *ir = lowering->ir;
    const ir_value lane = ir_binary_constant(ir, KILN_IR_AND, call->arguments[1].lanes[0], 63);
    const ir_value bits = ir_binary(ir, KILN_IR_USHR, given_bits(lowering, call, ALL_LANES), lane);
    return lower_scalar(
        TYPE_INT,
        ir_binary_constant(ir, KILN_IR_AND, lower_cast(lowering, TYPE_ULONG, TYPE_INT, bits), 1));
}

static struct value find_vote(struct lowering *lowering, const struct call *call) {
    return lower_scalar(TYPE_UINT,
                        find_bit(lowering, given_bits(lowering, call, ALL_LANES), call->detail));
}

const struct builtin_rule lower_subgroup_rules[] = {
    {"get_sub_group_size", NULL, query_shape, OWN_SIZE},
    {"get_max_sub_group_size", NULL, query_shape, LARGEST_SIZE},
    {"get_num_sub_groups", NULL, query_shape, SUBGROUP_COUNT},
    {"get_enqueued_num_sub_groups", NULL, query_shape, SUBGROUP_COUNT},
    {"get_sub_group_id", NULL, query_shape, SUBGROUP_ID},
    {"get_sub_group_local_id", NULL, query_shape, OWN_LANE},

    {"sub_group_broadcast", NULL, shuffle},
    {"sub_group_non_uniform_broadcast", NULL, shuffle},
    {"sub_group_broadcast_first", NULL, broadcast_first},
    {"sub_group_shuffle", NULL, shuffle},
    {"sub_group_shuffle_xor", NULL, shuffle, KILN_IR_XOR},
    {"sub_group_shuffle_up", NULL, shuffle, KILN_IR_SUB},
    {"sub_group_shuffle_down", NULL, shuffle, KILN_IR_ADD},

    {"sub_group_reduce_add", NULL, reduce, SUM},
    {"sub_group_reduce_min", NULL, reduce, LEAST},
    {"sub_group_reduce_max", NULL, reduce, LARGEST},
    {"sub_group_scan_inclusive_add", NULL, scan_inclusive, SUM},
    {"sub_group_scan_inclusive_min", NULL, scan_inclusive, LEAST},
    {"sub_group_scan_inclusive_max", NULL, scan_inclusive, LARGEST},
    {"sub_group_scan_exclusive_add", NULL, scan_exclusive, SUM},
    {"sub_group_scan_exclusive_min", NULL, scan_exclusive, LEAST},
    {"sub_group_scan_exclusive_max", NULL, scan_exclusive, LARGEST},

    {"sub_group_any", NULL, vote, false},
    {"sub_group_all", NULL, vote, true},
    {"sub_group_ballot", ballot},
    {"sub_group_inverse_ballot", count_votes, NULL, OWN},
    {"sub_group_ballot_bit_count", count_votes, NULL, ALL_LANES},
    {"sub_group_ballot_inclusive_scan", count_votes, NULL, BELOW | OWN},
    {"sub_group_ballot_exclusive_scan", count_votes, NULL, BELOW},
    {"sub_group_ballot_bit_extract", extract_vote},
    {"sub_group_ballot_find_lsb", find_vote, NULL, true},
    {"sub_group_ballot_find_msb", find_vote, NULL, false},
    {"get_sub_group_eq_mask", lane_mask, NULL, OWN},
    {"get_sub_group_ge_mask", lane_mask, NULL, OWN | ABOVE},
    {"get_sub_group_gt_mask", lane_mask, NULL, ABOVE},
    {"get_sub_group_le_mask", lane_mask, NULL, BELOW | OWN},
    {"get_sub_group_lt_mask", lane_mask, NULL, BELOW},
    {0},
};
