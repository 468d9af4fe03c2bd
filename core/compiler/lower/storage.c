/* Where variables live. One that is never assigned is just its value; one whose address is never
 * needed is a set of IR variables; the rest are objects in memory. */
#include "compiler/front/fold.h"
#include "compiler/lower/lower.h"

/* A larger private object is shared by all inlined copies of its function, which are never live
 * together. A smaller one is not, so that each copy can be split into registers by itself. */
enum { MAX_UNSHARED_BYTES = 256 };

/* ---- Objects ---- */

/* As aligned as any access that fits inside, since kernels cast arrays to vectors. */
static kiln_ir_object shape_of(kiln_ir_space space, const struct type *type) {
    uint32_t alignment = 4;
    while (alignment < MAX_ACCESS_BYTES && 2 * alignment <= type->bytes)
        alignment *= 2;
    return (kiln_ir_object){.space = space,
                            .flags = KILN_IR_OBJECT_DISTINCT,
                            .alignment = alignment,
                            .bytes = type->bytes};
}

static struct memory memory_of(struct lowering *lowering, struct object *object) {
    return (struct memory){.pointer = lower_pointer_to(lowering, object),
                           .alignment = object->shape.alignment,
                           .at = lowering->at};
}

static struct object **object_slot(struct lowering *lowering, const void *scope, const void *key) {
    return lower_memo(lowering, MEMO_OBJECT, scope, key, sizeof(struct object *));
}

struct memory lower_private(struct lowering *lowering, const void *key, const struct type *type,
                            const char *name) {
    if (type->bytes > MAX_PRIVATE_BYTES)
        lower_fail(lowering, "%s takes %u bytes of private memory, but the limit is %d", name,
                   type->bytes, MAX_PRIVATE_BYTES);
    struct object **object =
        object_slot(lowering, type->bytes > MAX_UNSHARED_BYTES ? NULL : lowering->frame->path, key);
    if (!*object)
        *object = lower_object(lowering, shape_of(KILN_IR_SPACE_PRIVATE, type), name, type);
    (*object)->has_ended = false;
    return memory_of(lowering, *object);
}

static struct memory shared_memory(struct lowering *lowering, const struct variable *variable);

/* The words of a pointer in __constant data. The front end has seen that it is fixed. */
static struct value fixed_pointer(struct lowering *lowering, const struct expression *expression) {
    struct fixed_address address;
    fold_address(lowering->arena, expression, &address);
    const struct pointer start = shared_memory(lowering, address.variable).pointer;
    const struct value value = {
        .type = expression->type,
        .pointer =
            lower_advance(lowering, start, ir_i64(lowering->ir, address.offset), TYPE_LONG, 1)};
    return lower_pointer_pack(lowering, &value);
}

/* Writes an initial value that lowers to constants into `data`. */
static void write_constant(struct lowering *lowering, const struct initial_value *initial,
                           uint8_t *data) {
    lower_enter(lowering, initial->value->at);
    const struct value value = initial->value->type->kind == TYPE_POINTER
                                   ? fixed_pointer(lowering, initial->value)
                                   : lower_expression(lowering, initial->value);
    lower_leave(lowering);
    const uint32_t bytes = type_lane(value.type)->bytes;
    for (uint32_t lane = 0; lane < value.type->lanes; lane++) {
        uint64_t bits;
        if (!ir_is_constant(lowering->ir, value.lanes[lane], &bits))
            lower_fail(lowering, "this initializer of a constant is not supported");
        for (uint32_t i = 0; i < bytes; i++)
            data[initial->offset + lane * bytes + i] = (uint8_t)(bits >> 8 * i);
    }
}

/* The object exists before its contents do, since they may point into it. */
static void make_constant(struct lowering *lowering, const struct variable *variable,
                          struct object **out_object) {
    kiln_ir_object shape = shape_of(KILN_IR_SPACE_CONSTANT, variable->type);
    uint8_t *data =
        ARENA_ARRAY(lowering->arena, uint8_t, round_up(shape.bytes + 1, MAX_ACCESS_BYTES));
    if (variable->data)
        memcpy(data, variable->data, shape.bytes);
    shape.data = data;
    *out_object = lower_object(lowering, shape, variable->name, variable->type);
    for (uint32_t i = 0; i < variable->initializer.count; i++)
        write_constant(lowering, &variable->initializer.values[i], data);
    lowering->ir->objects.items[(*out_object)->number].data = data;
}

/* A variable of which there is one, however often its function is inlined. */
static struct memory shared_memory(struct lowering *lowering, const struct variable *variable) {
    struct object **object = object_slot(lowering, NULL, variable);
    if (!*object && variable->qualifiers.space == SPACE_LOCAL)
        *object = lower_object(lowering, shape_of(KILN_IR_SPACE_LOCAL, variable->type),
                               variable->name, variable->type);
    if (!*object)
        make_constant(lowering, variable, object);
    return memory_of(lowering, *object);
}

/* ---- Storage ---- */

static struct storage *new_storage(struct lowering *lowering, enum storage_kind kind,
                                   struct value value) {
    struct storage *storage = ARENA_NEW(lowering->arena, struct storage);
    *storage = (struct storage){.kind = kind, .value = value};
    return storage;
}

static struct storage *in_memory(struct lowering *lowering, const struct type *type,
                                 struct memory memory) {
    return new_storage(lowering, STORAGE_MEMORY, (struct value){.type = type, .record = memory});
}

static bool fits_variables(const struct type *type) {
    return type_is_number(type) || type->kind == TYPE_POINTER;
}

static ir_value new_variable(struct ir_builder *ir, kiln_ir_type type, bool begins_here) {
    const ir_value variable = ir_variable(ir, type, 0);
    if (begins_here) /* so that no old value is kept alive round a loop */
        ir_set(ir, variable, ir_constant(ir, type, 0));
    return variable;
}

static struct storage *in_variables(struct lowering *lowering, const void *key,
                                    const struct type *type, bool begins_here) {
    struct ir_builder *ir = lowering->ir;
    struct storage *storage =
        new_storage(lowering, STORAGE_VARIABLES, (struct value){.type = type});
    if (type->kind != TYPE_POINTER) {
        for (uint32_t lane = 0; lane < type->lanes; lane++)
            storage->value.lanes[lane] = new_variable(ir, lower_type(type->kind), begins_here);
        return storage;
    }
    storage->value.pointer.number = new_variable(ir, KILN_IR_I32, begins_here);
    storage->value.pointer.offset = new_variable(ir, KILN_IR_I64, begins_here);
    storage->value.pointer.address = KILN_IR_NONE;
    storage->flow =
        lower_memo(lowering, MEMO_FLOW, lowering->frame->path, key, sizeof(struct flow));
    storage->flow->loop_depth = begins_here ? lowering->loop_depth : 0;
    return storage;
}

struct storage *lower_temporary(struct lowering *lowering, const void *key,
                                const struct type *type) {
    if (type->kind == TYPE_VOID)
        return new_storage(lowering, STORAGE_VALUE, (struct value){.type = type});
    if (fits_variables(type))
        return in_variables(lowering, key, type, true);
    return in_memory(lowering, type, lower_private(lowering, key, type, "a temporary"));
}

/* The IR variable for a pointer's address, for as long as it has one target. */
static ir_value address_variable(struct lowering *lowering, struct storage *storage) {
    const struct object *only = lower_only_target(storage->flow->targets);
    ir_value *address = &storage->value.pointer.address;
    if (only && *address == KILN_IR_NONE)
        *address = ir_variable(lowering->ir, KILN_IR_PTR, only->number);
    return only ? *address : KILN_IR_NONE;
}

static struct pointer get_pointer(struct lowering *lowering, struct storage *storage) {
    struct ir_builder *ir = lowering->ir;
    const struct targets targets = lower_flow_read(lowering, storage->flow);
    const ir_value address = address_variable(lowering, storage);
    return (struct pointer){.targets = targets,
                            .number = targets.count == 1
                                          ? ir_i32(ir, targets.objects[0]->number)
                                          : ir_get(ir, storage->value.pointer.number),
                            .offset = ir_get(ir, storage->value.pointer.offset),
                            .address = address == KILN_IR_NONE ? address : ir_get(ir, address)};
}

static void set_pointer(struct lowering *lowering, struct storage *storage,
                        struct pointer pointer) {
    lower_flow_add(lowering, storage->flow, pointer.targets);
    ir_set(lowering->ir, storage->value.pointer.number, pointer.number);
    ir_set(lowering->ir, storage->value.pointer.offset, pointer.offset);
    const ir_value address = address_variable(lowering, storage);
    if (address != KILN_IR_NONE && pointer.address != KILN_IR_NONE)
        ir_set(lowering->ir, address, pointer.address);
}

struct value lower_storage_get(struct lowering *lowering, struct storage *storage) {
    struct value value = storage->value;
    if (storage->kind == STORAGE_MEMORY)
        return lower_load(lowering, &storage->value.record, value.type);
    if (storage->kind == STORAGE_VALUE)
        return value;
    if (value.type->kind == TYPE_POINTER)
        value.pointer = get_pointer(lowering, storage);
    else
        for (uint32_t lane = 0; lane < value.type->lanes; lane++)
            value.lanes[lane] = ir_get(lowering->ir, value.lanes[lane]);
    return value;
}

void lower_storage_set(struct lowering *lowering, struct storage *storage,
                       const struct value *value) {
    if (storage->kind == STORAGE_MEMORY)
        lower_store(lowering, &storage->value.record, value);
    else if (storage->kind == STORAGE_VALUE)
        storage->value = *value;
    else if (value->type->kind == TYPE_POINTER)
        set_pointer(lowering, storage, value->pointer);
    else
        for (uint32_t lane = 0; lane < value->type->lanes; lane++)
            ir_set(lowering->ir, storage->value.lanes[lane], value->lanes[lane]);
}

/* ---- The source's variables ---- */

static bool needs_memory(const struct variable *variable) {
    const struct initializer *initializer = &variable->initializer;
    const bool is_set_in_parts =
        initializer->count > 1 ||
        (initializer->count == 1 && (initializer->values[0].offset != 0 ||
                                     (type_is_number(variable->type) &&
                                      initializer->values[0].value->type != variable->type)));
    return variable->is_address_taken || !fits_variables(variable->type) || is_set_in_parts;
}

static struct storage *allocate(struct lowering *lowering, const struct variable *variable,
                                bool begins_here) {
    const struct type *type = variable->type;
    struct storage **storage = &lowering->frame->storage[variable->index];
    if (!needs_memory(variable))
        return *storage = in_variables(lowering, variable, type, begins_here);
    const struct memory memory = lower_private(lowering, variable, type, variable->name);
    *storage = in_memory(lowering, type, memory);
    (*storage)->ends_with_call = begins_here ? lower_only_target(memory.pointer.targets) : NULL;
    return *storage;
}

void lower_bind(struct lowering *lowering, const struct variable *variable,
                const struct value *value) {
    const struct frame *frame = lowering->frame;
    struct storage **storage = &frame->storage[variable->index];
    if (frame->is_outermost && type_is_record(variable->type)) /* already a copy of its own */
        *storage = in_memory(lowering, variable->type, value->record);
    else if (!needs_memory(variable) && !variable->is_assigned &&
             !frame->survey->is_skippable[variable->index] && !*storage)
        *storage = new_storage(lowering, STORAGE_VALUE, *value);
    else
        lower_storage_set(lowering, *storage ? *storage : allocate(lowering, variable, true),
                          value);
}

static bool is_literal(const struct expression *expression) {
    bool literal = expression->kind == EXPRESSION_VECTOR ||
                   (expression->kind == EXPRESSION_SPLAT && is_literal(expression->a)) ||
                   (expression->kind == EXPRESSION_CONSTANT && type_is_number(expression->type) &&
                    expression->type->kind != TYPE_HALF);
    for (uint32_t i = 0; literal && i < expression->argument_count; i++)
        literal = is_literal(expression->arguments[i]);
    return literal;
}

/* A const array of literals need not be built by each work-item. */
static bool is_table(struct lowering *lowering, const struct variable *variable) {
    const struct initializer *initializer = &variable->initializer;
    bool table = variable->qualifiers.is_const && variable->type->kind == TYPE_ARRAY &&
                 initializer->count > 0;
    for (uint32_t i = 0; table && i < initializer->count; i++)
        table = is_literal(initializer->values[i].value);
    lowering->steps += initializer->count;
    return table;
}

void lower_declare(struct lowering *lowering, const struct variable *variable) {
    const struct initializer *initializer = &variable->initializer;
    struct storage **storage = &lowering->frame->storage[variable->index];
    if (is_table(lowering, variable)) {
        *storage = in_memory(lowering, variable->type, shared_memory(lowering, variable));
        return;
    }
    if (!needs_memory(variable) && initializer->count == 1) {
        const struct value value = lower_expression(lowering, initializer->values[0].value);
        lower_bind(lowering, variable, &value);
        return;
    }
    if (allocate(lowering, variable, true)->flow) /* a pointer is null until it is set */
        set_pointer(lowering, *storage, lower_null(lowering));
    if ((*storage)->kind != STORAGE_MEMORY)
        return;
    const struct memory memory = (*storage)->value.record;
    if (initializer->zeroes)
        lower_copy(lowering, &memory, NULL, variable->type);
    for (uint32_t i = 0; i < initializer->count; i++) {
        const struct value value = lower_expression(lowering, initializer->values[i].value);
        const struct memory part =
            lower_memory_at(lowering, &memory, initializer->values[i].offset);
        lower_store(lowering, &part, &value);
    }
}

void lower_end_variables(struct lowering *lowering) {
    const struct frame *frame = lowering->frame;
    for (uint32_t i = 0; i < frame->function->variable_count; i++)
        if (frame->storage[i] && frame->storage[i]->ends_with_call)
            frame->storage[i]->ends_with_call->has_ended = true;
}

struct place lower_variable(struct lowering *lowering, const struct variable *variable) {
    struct place place = {.whole = variable->type, .type = variable->type, .choice = KILN_IR_NONE};
    if (variable->qualifiers.space != SPACE_PRIVATE) {
        place.memory = shared_memory(lowering, variable);
        return place;
    }
    struct storage *storage = lowering->frame->storage[variable->index];
    if (!storage) /* a switch skipped its declaration, or its own initializer names it */
        storage = allocate(lowering, variable, false);
    if (storage->kind == STORAGE_MEMORY)
        place.memory = storage->value.record;
    else
        place.variable = storage;
    return place;
}

/* ---- Places ---- */

static struct memory lane_memory(struct lowering *lowering, const struct place *place,
                                 uint32_t lane) {
    return lower_memory_at(lowering, &place->memory, lane * type_lane(place->whole)->bytes);
}

struct value lower_place_get(struct lowering *lowering, const struct place *place) {
    if (!place->variable && place->lane_count == 1) {
        const struct memory memory = lane_memory(lowering, place, place->lanes[0]);
        return lower_load(lowering, &memory, place->type);
    }
    const struct value whole = place->variable ? lower_storage_get(lowering, place->variable)
                                               : lower_load(lowering, &place->memory, place->whole);
    if (!place->lane_count)
        return whole;
    struct value value = {.type = place->type};
    for (uint32_t i = 0; i < place->lane_count; i++)
        value.lanes[i] = whole.lanes[place->lanes[i] % place->whole->lanes];
    if (place->choice != KILN_IR_NONE)
        value.lanes[0] = lower_choose(lowering, value.lanes, place->lane_count, place->choice);
    return value;
}

static void set_lane(struct lowering *lowering, const struct place *place, uint32_t lane,
                     ir_value value) {
    if (lane >= place->whole->lanes)
        return;
    if (place->variable) {
        ir_set(lowering->ir, place->variable->value.lanes[lane], value);
        return;
    }
    const struct memory memory = lane_memory(lowering, place, lane);
    lower_store_lanes(lowering, &memory, place->whole->kind, 1, &value);
}

void lower_place_set(struct lowering *lowering, const struct place *place,
                     const struct value *value) {
    struct ir_builder *ir = lowering->ir;
    if (!place->lane_count && place->variable)
        lower_storage_set(lowering, place->variable, value);
    else if (!place->lane_count)
        lower_store(lowering, &place->memory, value);
    for (uint32_t i = 0; i < place->lane_count; i++) {
        if (place->choice == KILN_IR_NONE) {
            set_lane(lowering, place, place->lanes[i], value->lanes[i]);
            continue;
        }
        ir_if(ir, ir_binary_constant(ir, KILN_IR_EQ, place->choice, i), 0);
        set_lane(lowering, place, place->lanes[i], value->lanes[0]);
        ir_end(ir);
    }
}
