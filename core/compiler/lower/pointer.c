/* Objects, and pointers that choose their object at run time.
 *
 * A pointer has two forms as a number. In memory it is an offset and its object's number, so that
 * it comes back into the very same object. A cast or a comparison sees an address, in which buffers
 * that overlap agree. */
#include "compiler/lower/lower.h"

enum {
    NUMBER_BITS = 16,
    OBJECT_SPACING_BITS = 32, /* between the addresses of objects that are no buffers */
};

/* ---- Objects ---- */

void lower_restore_object(struct lowering *lowering, const struct object *object) {
    kiln_ir_object shape = object->shape;
    const bool is_binding = shape.space == KILN_IR_SPACE_GLOBAL;
    shape.bytes = is_binding ? 0 : (uint32_t)max_u64(shape.bytes, 1);
    ir_object(lowering->ir, shape);
    if (!is_binding)
        ir_bound(lowering->ir, object->number, ir_i32(lowering->ir, object->shape.bytes));
}

struct object *lower_object(struct lowering *lowering, kiln_ir_object shape, const char *name,
                            const struct type *type) {
    if (lowering->objects.count > MAX_OBJECT_NUMBER)
        lower_fail(lowering, "kernel %s has more than %d arrays and structs after inlining",
                   lowering->kernel->name, MAX_OBJECT_NUMBER);
    struct object *object = ARENA_NEW(lowering->arena, struct object);
    *object = (struct object){
        .number = (uint32_t)lowering->objects.count, .shape = shape, .name = name, .type = type};
    VECTOR_PUSH(lowering->arena, &lowering->objects, object);
    lower_restore_object(lowering, object);
    return object;
}

static struct targets just(struct lowering *lowering, struct object *object) {
    struct object **objects = ARENA_NEW(lowering->arena, struct object *);
    *objects = object;
    return (struct targets){objects, 1};
}

struct pointer lower_pointer_to(struct lowering *lowering, struct object *object) {
    struct ir_builder *ir = lowering->ir;
    return (struct pointer){just(lowering, object), ir_i32(ir, object->number), ir_i64(ir, 0),
                            object->number ? ir_pointer(ir, object->number) : KILN_IR_NONE};
}

struct pointer lower_null(struct lowering *lowering) {
    return lower_pointer_to(lowering, lowering->nowhere);
}

/* ---- Arithmetic ---- */

struct pointer lower_advance(struct lowering *lowering, struct pointer pointer, ir_value index,
                             enum type_kind kind, uint32_t scale) {
    struct ir_builder *ir = lowering->ir;
    if (scale == 0)
        return pointer;
    const ir_value wide = lower_cast(lowering, kind, TYPE_LONG, index);
    pointer.offset = ir_binary(ir, KILN_IR_ADD, pointer.offset,
                               ir_binary_constant(ir, KILN_IR_MUL, wide, scale));
    if (pointer.address != KILN_IR_NONE)
        pointer.address =
            ir_offset(ir, pointer.address, index, scale, kind == TYPE_UINT ? KILN_IR_UNSIGNED : 0);
    return pointer;
}

struct pointer lower_skip(struct lowering *lowering, struct pointer pointer, uint32_t bytes) {
    return bytes ? lower_advance(lowering, pointer, ir_i32(lowering->ir, bytes), TYPE_INT, 1)
                 : pointer;
}

/* ---- Pointers as numbers ---- */

static struct pointer assemble(struct lowering *lowering, struct targets targets, ir_value number,
                               ir_value offset) {
    const struct object *only = lower_only_target(targets);
    struct ir_builder *ir = lowering->ir;
    return (struct pointer){targets, number, offset,
                            only ? ir_offset(ir, ir_pointer(ir, only->number), offset, 1, 0)
                                 : KILN_IR_NONE};
}

/* Then an offset takes one word, and the passes can see through the other. Otherwise the offset's
 * upper bits lie above the object's number. */
static bool has_short_offsets(const struct lowering *lowering, enum space space) {
    return space == SPACE_PRIVATE || space == SPACE_LOCAL ||
           lowering->key->flags & VARIANT_SMALL_BUFFERS;
}

struct value lower_pointer_pack(struct lowering *lowering, enum space space,
                                struct pointer pointer) {
    struct ir_builder *ir = lowering->ir;
    const bool is_short = has_short_offsets(lowering, space);
    lower_escape(lowering, ESCAPE_STORED, space, pointer.targets);
    const ir_value low =
        lower_convert(lowering, TYPE_LONG, TYPE_INT, pointer.offset, ROUNDING_DEFAULT,
                      is_short && lowering->key->checks != KILN_CHECKS_OFF);
    const ir_value high =
        is_short ? ir_i32(ir, 0)
                 : ir_convert(ir, KILN_IR_TRUNC, KILN_IR_I32,
                              ir_binary_constant(ir, KILN_IR_SSHR, pointer.offset, 32));
    const ir_value rest = ir_binary(ir, KILN_IR_OR, pointer.number,
                                    ir_binary_constant(ir, KILN_IR_SHL, high, NUMBER_BITS));
    return (struct value){.type = lower_pointer_words(), .lanes = {low, rest}};
}

struct pointer lower_pointer_unpack(struct lowering *lowering, enum space space,
                                    struct value words) {
    struct ir_builder *ir = lowering->ir;
    const struct targets targets = lower_escaped(lowering, ESCAPE_STORED, space);
    const ir_value rest = words.lanes[1];
    if (has_short_offsets(lowering, space))
        return assemble(lowering, targets, rest,
                        lower_cast(lowering, TYPE_INT, TYPE_LONG, words.lanes[0]));
    words.lanes[1] = ir_binary_constant(ir, KILN_IR_SSHR, rest, NUMBER_BITS);
    const ir_value offset = lower_bitcast(lowering, &words, type_of(TYPE_LONG, 1)).lanes[0];
    return assemble(lowering, targets, lower_from_bits(lowering, TYPE_USHORT, rest), offset);
}

static ir_value start_of(struct lowering *lowering, const struct object *object) {
    if (object->shape.space == KILN_IR_SPACE_GLOBAL)
        return lower_slot(lowering, SLOT_BUFFER_ADDRESS, object->parameter);
    return ir_i64(lowering->ir, (uint64_t)object->number << OBJECT_SPACING_BITS);
}

ir_value lower_pointer_number(struct lowering *lowering, struct pointer pointer) {
    struct ir_builder *ir = lowering->ir;
    ir_value start = start_of(lowering, pointer.targets.objects[0]);
    for (uint32_t i = 1; i < pointer.targets.count; i++) {
        const struct object *object = pointer.targets.objects[i];
        start = ir_select(ir, ir_binary_constant(ir, KILN_IR_EQ, pointer.number, object->number),
                          start_of(lowering, object), start);
    }
    return ir_binary(ir, KILN_IR_ADD, start, pointer.offset);
}

/* Orders the objects that an address may stand for, best first: those that hold it, the one with
 * the most room after it first, and then the others by their distance. */
static ir_value misfit(struct lowering *lowering, const struct object *object, ir_value offset) {
    struct ir_builder *ir = lowering->ir;
    const ir_value bytes =
        ir_convert(ir, KILN_IR_ZEXT, KILN_IR_I64, ir->bounds.items[object->number]);
    return ir_select(ir, lower_top_bit(lowering, offset),
                     ir_binary(ir, KILN_IR_SUB, ir_i64(ir, 0), offset),
                     ir_binary(ir, KILN_IR_SUB, offset, bytes));
}

struct pointer lower_number_pointer(struct lowering *lowering, enum space space, ir_value number) {
    struct ir_builder *ir = lowering->ir;
    const struct targets targets = lower_escaped(lowering, ESCAPE_CAST, space);
    ir_value chosen = ir_i32(ir, 0), chosen_offset = number;
    ir_value best = ir_i64(ir, (uint64_t)1 << (OBJECT_SPACING_BITS - 1));
    for (uint32_t i = 1; i < targets.count; i++) {
        const struct object *object = targets.objects[i];
        const ir_value offset = ir_binary(ir, KILN_IR_SUB, number, start_of(lowering, object));
        const ir_value rank = misfit(lowering, object, offset);
        const ir_value better = ir_binary(ir, KILN_IR_SLT, rank, best);
        best = ir_select(ir, better, rank, best);
        chosen = ir_select(ir, better, ir_i32(ir, object->number), chosen);
        chosen_offset = ir_select(ir, better, offset, chosen_offset);
    }
    return assemble(lowering, targets, chosen, chosen_offset);
}

void lower_pointer_positions(struct lowering *lowering, struct value *a, struct value *b) {
    const struct targets left = a->pointer.targets, right = b->pointer.targets;
    const bool share_object =
        left.count == 1 && right.count == 1 && left.objects[0] == right.objects[0];
    struct value *both[] = {a, b};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        *both[i] = lower_scalar(TYPE_LONG, share_object
                                               ? both[i]->pointer.offset
                                               : lower_pointer_number(lowering, both[i]->pointer));
}
