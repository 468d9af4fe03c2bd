/* Loads, stores and copies. Values are cut into accesses that the IR has; each access goes to the
 * object that its pointer chooses, and is marked for the passes to check. */
#include "compiler/lower/lower.h"

enum {
    MAX_TYPED_COPY_BYTES = 1024, /* anything larger stays in memory, and is copied as plain words */
    MAX_UNROLLED_PIECES = 16,
};

/* ---- One access ---- */

static uint32_t alignment_of(const struct memory *memory, const struct access *access) {
    return min_u64(memory->alignment, access->lanes * access->bytes);
}

static uint32_t site_of(struct lowering *lowering, const struct memory *memory,
                        const struct access *access, struct object *object) {
    const struct site site = {.kind = access->op == KILN_IR_LOAD    ? ACCESS_READ
                                      : access->op == KILN_IR_STORE ? ACCESS_WRITE
                                                                    : ACCESS_UPDATE,
                              .bytes = access->lanes * access->bytes,
                              .alignment = alignment_of(memory, access)};
    return lower_is_checked(lowering) ? lower_site(lowering, object, site, memory->at)
                                      : KILN_IR_NONE;
}

/* The passes judge alignment by the offset, which is not enough in a buffer of a smaller type. An
 * offset outside the buffer stays as it is: the sum might wrap into it, and would be reported. */
static ir_value spoil_if_misaligned(struct lowering *lowering, const struct object *object,
                                    ir_value address, ir_value offset, uint32_t alignment) {
    struct ir_builder *ir = lowering->ir;
    const ir_value number = ir_binary(
        ir, KILN_IR_ADD, lower_slot(lowering, SLOT_BUFFER_ADDRESS, object->parameter), offset);
    const ir_value excess = ir_binary_constant(
        ir, KILN_IR_AND, ir_convert(ir, KILN_IR_TRUNC, KILN_IR_I32, number), alignment - 1);
    const ir_value bound = ir_convert(ir, KILN_IR_ZEXT, KILN_IR_I64,
                                      lower_slot(lowering, SLOT_BUFFER_BYTES, object->parameter));
    const ir_value is_spoiled =
        ir_binary(ir, KILN_IR_AND, ir_binary_constant(ir, KILN_IR_NE, excess, 0),
                  ir_binary(ir, KILN_IR_ULT, offset, bound));
    const ir_value spoiler =
        ir_select(ir, is_spoiled, ir_i64(ir, MISALIGNED_OFFSET), ir_i64(ir, 0));
    return ir_offset(ir, address, spoiler, 1, 0);
}

static void access_object(struct lowering *lowering, const struct memory *memory,
                          struct access *access, struct object *object) {
    struct ir_builder *ir = lowering->ir;
    const uint32_t site = site_of(lowering, memory, access, object);
    const bool is_volatile = memory->is_volatile && (object->shape.space == KILN_IR_SPACE_GLOBAL ||
                                                     object->shape.space == KILN_IR_SPACE_LOCAL);
    const struct ir_access how = {.lanes = access->lanes,
                                  .bytes = access->bytes,
                                  .alignment = alignment_of(memory, access),
                                  .flags = is_volatile ? KILN_IR_VOLATILE : 0};
    ir_value address = memory->pointer.address;
    if (address == KILN_IR_NONE)
        address = ir_offset(ir, ir_pointer(ir, object->number), memory->pointer.offset, 1, 0);
    if (site != KILN_IR_NONE && object->shape.space == KILN_IR_SPACE_GLOBAL &&
        how.alignment > object->shape.alignment)
        address =
            spoil_if_misaligned(lowering, object, address, memory->pointer.offset, how.alignment);

    const ir_value *operands = access->operands;
    if (access->op == KILN_IR_ATOMIC_FADD) {
        lowering->has_loops |= !kiln_target_has(lowering->target, access->op, access->type);
        access->results[0] = ir_atomic_fadd(ir, address, operands[0], site);
        return;
    }
    const ir_value made = access->op == KILN_IR_LOAD ? ir_load(ir, access->type, address, how)
                          : access->op == KILN_IR_STORE
                              ? ir_store(ir, address, operands, how)
                              : ir_atomic(ir, access->mode, address, operands[0], operands[1]);
    if (site != KILN_IR_NONE)
        ir_check(ir, made, site);
    access->results[0] = made;
    for (uint32_t lane = 0; access->op == KILN_IR_LOAD && lane < access->lanes; lane++)
        access->results[lane] = ir_extract(ir, made, lane);
}

/* A store to an object with no bytes is a fault that the passes report like any other. */
static void access_nowhere(struct lowering *lowering, const struct memory *memory,
                           const struct access *access) {
    struct ir_builder *ir = lowering->ir;
    if (!lower_is_checked(lowering) || lowering->key->checks != KILN_CHECKS_REPORT)
        return;
    const ir_value zero = ir_i32(ir, 0);
    ir_check(ir, ir_store(ir, ir_pointer(ir, lowering->nowhere->number), &zero, IR_PLAIN),
             site_of(lowering, memory, access, NULL));
}

static bool allows(const struct object *object, const struct access *access) {
    const uint32_t space = object->shape.space;
    if (access->op == KILN_IR_LOAD || object->number == 0)
        return object->number != 0;
    return space != KILN_IR_SPACE_CONSTANT &&
           (access->op == KILN_IR_STORE || space != KILN_IR_SPACE_PRIVATE);
}

/* Tests the objects one after the other, since a chain of ELSEs could nest very deep. */
static void access_chosen(struct lowering *lowering, const struct memory *memory,
                          struct access *access) {
    struct ir_builder *ir = lowering->ir;
    const struct targets targets = memory->pointer.targets;
    const uint32_t result_count = access->op == KILN_IR_STORE ? 0 : access->lanes;
    ir_value results[COUNT_OF(access->results)], is_valid = ir_bool(ir, false);
    bool may_be_invalid = false;
    for (uint32_t lane = 0; lane < result_count; lane++) {
        results[lane] = ir_variable(ir, access->type, 0);
        ir_set(ir, results[lane], ir_constant(ir, access->type, 0));
    }
    for (uint32_t i = 0; i < targets.count; i++) {
        struct object *object = targets.objects[i];
        may_be_invalid |= !allows(object, access);
        if (!allows(object, access))
            continue;
        const ir_value is_chosen =
            ir_binary_constant(ir, KILN_IR_EQ, memory->pointer.number, object->number);
        is_valid = ir_binary(ir, KILN_IR_OR, is_valid, is_chosen);
        ir_if(ir, is_chosen, 0);
        access_object(lowering, memory, access, object);
        for (uint32_t lane = 0; lane < result_count; lane++)
            ir_set(ir, results[lane], access->results[lane]);
        ir_end(ir);
    }
    if (may_be_invalid) {
        ir_if(ir, ir_unary(ir, KILN_IR_NOT, is_valid), KILN_IR_UNLIKELY);
        access_nowhere(lowering, memory, access);
        ir_end(ir);
    }
    for (uint32_t lane = 0; lane < result_count; lane++)
        access->results[lane] = ir_get(ir, results[lane]);
}

void lower_access(struct lowering *lowering, const struct memory *memory, struct access *access) {
    struct object *only = lower_only_target(memory->pointer.targets);
    lower_enter(lowering, memory->at);
    if (only && allows(only, access) &&
        (memory->pointer.targets.count == 1 || !lower_is_checked(lowering)))
        access_object(lowering, memory, access, only);
    else
        access_chosen(lowering, memory, access);
    lower_leave(lowering);
}

/* ---- Lanes ---- */

struct memory lower_memory_at(struct lowering *lowering, const struct memory *memory,
                              uint32_t offset) {
    struct memory part = *memory;
    part.pointer = lower_skip(lowering, memory->pointer, offset);
    if (offset)
        part.alignment = min_u64(part.alignment, offset & -offset);
    return part;
}

static enum type_kind unsigned_kind(uint32_t bytes) {
    return bytes == 1 ? TYPE_UCHAR : bytes == 2 ? TYPE_USHORT : TYPE_UINT;
}

/* `op` is LOAD or STORE, and says which way `lanes` go. */
static void move_lanes(struct lowering *lowering, kiln_ir_op op, const struct memory *memory,
                       enum type_kind kind, uint32_t count, ir_value *lanes);

/* Moves a value of type `whole` in the shape of `pieces`, which is as large. */
static void move_as(struct lowering *lowering, kiln_ir_op op, const struct memory *memory,
                    const struct type *whole, const struct type *pieces, ir_value *lanes) {
    struct value value = {.type = pieces};
    if (op == KILN_IR_STORE) {
        value.type = whole;
        memcpy(value.lanes, lanes, whole->lanes * sizeof *lanes);
        value = lower_bitcast(lowering, &value, pieces);
    }
    move_lanes(lowering, op, memory, pieces->kind, pieces->lanes, value.lanes);
    if (op == KILN_IR_LOAD) {
        value = lower_bitcast(lowering, &value, whole);
        memcpy(lanes, value.lanes, whole->lanes * sizeof *lanes);
    }
}

static void move_once(struct lowering *lowering, kiln_ir_op op, const struct memory *memory,
                      enum type_kind kind, uint32_t count, ir_value *lanes) {
    struct access access = {.op = op,
                            .type = kind == TYPE_BOOL ? KILN_IR_I32 : lower_type(kind),
                            .lanes = count,
                            .bytes = type_of(kind, 1)->bytes};
    for (uint32_t i = 0; op == KILN_IR_STORE && i < count; i++)
        access.operands[i] = kind == TYPE_BOOL ? lower_to_bits(lowering, kind, lanes[i]) : lanes[i];
    lower_access(lowering, memory, &access);
    const bool is_exact = kind != TYPE_BOOL && kind != TYPE_CHAR && kind != TYPE_SHORT;
    for (uint32_t i = 0; op == KILN_IR_LOAD && i < count; i++)
        lanes[i] =
            is_exact ? access.results[i] : lower_from_bits(lowering, kind, access.results[i]);
}

static void move_lanes(struct lowering *lowering, kiln_ir_op op, const struct memory *memory,
                       enum type_kind kind, uint32_t count, ir_value *lanes) {
    const uint32_t bytes = type_of(kind, 1)->bytes, alignment = memory->alignment;
    if (bytes < 4 && alignment >= 4 && count * bytes % 4 == 0) {
        move_as(lowering, op, memory, type_of(kind, count), type_of(TYPE_UINT, count * bytes / 4),
                lanes);
        return;
    }
    for (uint32_t done = 0, step; done < count; done += step) {
        const struct memory part = lower_memory_at(lowering, memory, done * bytes);
        step = bytes < 4 || alignment < bytes ? 1 : min_u64(count - done, MAX_ACCESS_BYTES / bytes);
        step -= step == 3;
        if (alignment < bytes)
            move_as(lowering, op, &part, type_of(kind, 1),
                    type_of(unsigned_kind(alignment), bytes / alignment), lanes + done);
        else
            move_once(lowering, op, &part, kind, step, lanes + done);
    }
}

void lower_load_lanes(struct lowering *lowering, const struct memory *memory, enum type_kind kind,
                      uint32_t count, ir_value *out_lanes) {
    move_lanes(lowering, KILN_IR_LOAD, memory, kind, count, out_lanes);
}

void lower_store_lanes(struct lowering *lowering, const struct memory *memory, enum type_kind kind,
                       uint32_t count, const ir_value *lanes) {
    /* A store only reads them. */
    move_lanes(lowering, KILN_IR_STORE, memory, kind, count, (ir_value *)lanes);
}

/* ---- Values ---- */

static uint32_t lanes_in_memory(const struct type *type) {
    return type->lanes == 3 ? 4 : type->lanes;
}

struct value lower_load(struct lowering *lowering, const struct memory *memory,
                        const struct type *type) {
    struct value value = {.type = type};
    if (type_is_number(type)) {
        lower_load_lanes(lowering, memory, type->kind, lanes_in_memory(type), value.lanes);
    } else if (type->kind == TYPE_POINTER) {
        value.pointer = lower_pointer_unpack(lowering, type->qualifiers.space,
                                             lower_load(lowering, memory, lower_pointer_words()));
    } else {
        value.record = *memory;
    }
    return value;
}

void lower_store(struct lowering *lowering, const struct memory *memory,
                 const struct value *value) {
    const struct type *type = value->type;
    if (type_is_number(type)) {
        struct value padded = *value;
        if (type->lanes == 3)
            padded.lanes[3] = ir_constant(lowering->ir, lower_type(type->kind), 0);
        lower_store_lanes(lowering, memory, type->kind, lanes_in_memory(type), padded.lanes);
    } else if (type->kind == TYPE_POINTER) {
        const struct value words =
            lower_pointer_pack(lowering, type->qualifiers.space, value->pointer);
        lower_store(lowering, memory, &words);
    } else {
        lower_copy(lowering, memory, &value->record, type);
    }
}

/* ---- Copies ---- */

static void copy_number(struct lowering *lowering, const struct memory *to,
                        const struct memory *from, const struct type *type) {
    ir_value lanes[MAX_LANES];
    for (uint32_t lane = 0; lane < lanes_in_memory(type); lane++)
        lanes[lane] = ir_constant(lowering->ir, lower_type(type->kind), 0);
    if (from)
        lower_load_lanes(lowering, from, type->kind, lanes_in_memory(type), lanes);
    lower_store_lanes(lowering, to, type->kind, lanes_in_memory(type), lanes);
}

static void copy_part(struct lowering *lowering, const struct memory *to, const struct memory *from,
                      const struct type *type, uint32_t offset) {
    const struct memory target = lower_memory_at(lowering, to, offset);
    const struct memory source = from ? lower_memory_at(lowering, from, offset) : target;
    lower_copy(lowering, &target, from ? &source : NULL, type);
}

static void copy_in_loop(struct lowering *lowering, struct memory to, const struct memory *from,
                         const struct type *piece, uint32_t count) {
    struct memory source = from ? *from : to;
    const struct counted_loop loop =
        lower_count_from(lowering, ir_i64(lowering->ir, 0), ir_i64(lowering->ir, count));
    to.pointer = lower_advance(lowering, to.pointer, loop.index, TYPE_LONG, piece->bytes);
    to.alignment = min_u64(to.alignment, piece->bytes);
    source.pointer = lower_advance(lowering, source.pointer, loop.index, TYPE_LONG, piece->bytes);
    source.alignment = min_u64(source.alignment, piece->bytes);
    copy_number(lowering, &to, from ? &source : NULL, piece);
    lower_count_by(lowering, loop, 1);
}

static void copy_bytes(struct lowering *lowering, const struct memory *to,
                       const struct memory *from, uint32_t bytes) {
    const uint32_t alignment = min_u64(to->alignment, from ? from->alignment : to->alignment);
    const struct type *piece = type_of(unsigned_kind(alignment), alignment >= 4 ? 4 : 1);
    uint32_t done = 0;
    if (bytes / piece->bytes > MAX_UNROLLED_PIECES) {
        copy_in_loop(lowering, *to, from, piece, bytes / piece->bytes);
        done = bytes - bytes % piece->bytes;
    }
    for (; done < bytes; done += piece->bytes) {
        if (bytes - done < piece->bytes)
            piece = type_of(bytes - done >= 4 ? TYPE_UINT : TYPE_UCHAR, 1);
        copy_part(lowering, to, from, piece, done);
    }
}

/* Member by member where that is short, so that the passes meet the types that the kernel uses. */
void lower_copy(struct lowering *lowering, const struct memory *to, const struct memory *from,
                const struct type *type) {
    const bool is_long_and_narrow =
        type->kind == TYPE_ARRAY && type->element->bytes < 4 && type->count > MAX_UNROLLED_PIECES;
    if (type_is_number(type) || type->kind == TYPE_POINTER)
        copy_number(lowering, to, from,
                    type->kind == TYPE_POINTER ? lower_pointer_words()
                    : type->kind == TYPE_BOOL  ? type_of(TYPE_UCHAR, 1)
                                               : type);
    else if (type->kind == TYPE_UNION || type->bytes > MAX_TYPED_COPY_BYTES || !type->bytes ||
             is_long_and_narrow)
        copy_bytes(lowering, to, from, type->bytes);
    else if (type->kind == TYPE_ARRAY)
        for (uint32_t i = 0; i < type->count; i++)
            copy_part(lowering, to, from, type->element, i * type->element->bytes);
    else
        for (uint32_t i = 0; i < type->count; i++)
            copy_part(lowering, to, from, type->members[i].type, type->members[i].offset);
}
