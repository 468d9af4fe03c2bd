/* Where variables live. One that is never assigned is just its value; one whose address is never
 * needed is a set of IR variables; the rest are objects in memory. */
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
    lower_revive(lowering, *object);
    return memory_of(lowering, *object);
}

static struct memory shared_memory(struct lowering *lowering, const struct variable *variable);

static void write_pointer(struct lowering *lowering, const struct variable *variable,
                          const struct fixed_pointer *fixed, uint8_t *data) {
    struct ir_builder *ir = lowering->ir;
    lower_enter(lowering, lowering->at);
    const struct pointer start = shared_memory(lowering, fixed->target.variable).pointer;
    lower_leave(lowering);
    const struct value words = lower_pointer_pack(
        lowering, SPACE_CONSTANT,
        lower_advance(lowering, start, ir_i64(ir, fixed->target.offset), TYPE_LONG, 1));
    const ir_value packed = lower_bitcast(lowering, &words, type_of(TYPE_ULONG, 1)).lanes[0];
    uint64_t bits;
    if (!ir_is_constant(ir, packed, &bits))
        lower_fail(lowering, "a pointer in %s is not constant", variable->name);
    for (uint32_t i = 0; i < sizeof bits; i++)
        data[fixed->offset + i] = (uint8_t)(bits >> 8 * i);
}

/* The object exists before its contents do, since they may point into it. */
static void make_constant(struct lowering *lowering, const struct variable *variable,
                          struct object **out_object) {
    kiln_ir_object shape = shape_of(KILN_IR_SPACE_CONSTANT, variable->type);
    uint8_t *data =
        ARENA_ARRAY(lowering->arena, uint8_t, round_up(shape.bytes + 1, MAX_ACCESS_BYTES));
    memcpy(data, variable->data, shape.bytes);
    shape.data = data;
    *out_object = lower_object(lowering, shape, variable->name, variable->type);
    for (uint32_t i = 0; i < variable->pointer_count; i++)
        write_pointer(lowering, variable, &variable->pointers[i], data);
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

/* It is set here, so that no old value is kept alive round a loop. */
static ir_value new_variable(struct ir_builder *ir, kiln_ir_type type) {
    const ir_value variable = ir_variable(ir, type, 0);
    ir_set(ir, variable, ir_constant(ir, type, 0));
    return variable;
}

static struct storage *in_variables(struct lowering *lowering, const void *key,
                                    const struct type *type) {
    struct ir_builder *ir = lowering->ir;
    struct storage *storage =
        new_storage(lowering, STORAGE_VARIABLES, (struct value){.type = type});
    if (type->kind != TYPE_POINTER) {
        for (uint32_t lane = 0; lane < type->lanes; lane++)
            storage->value.lanes[lane] = new_variable(ir, lower_type(type->kind));
        return storage;
    }
    storage->value.pointer.number = new_variable(ir, KILN_IR_I32);
    storage->value.pointer.offset = new_variable(ir, KILN_IR_I64);
    storage->value.pointer.address = KILN_IR_NONE;
    storage->flow =
        lower_memo(lowering, MEMO_FLOW, lowering->frame->path, key, sizeof(struct flow));
    storage->flow->loop_depth = lowering->loop_depth;
    return storage;
}

struct storage *lower_temporary(struct lowering *lowering, const void *key,
                                const struct type *type) {
    if (type->kind == TYPE_VOID)
        return new_storage(lowering, STORAGE_VALUE, (struct value){.type = type});
    if (fits_variables(type))
        return in_variables(lowering, key, type);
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
    return variable->is_address_taken || !fits_variables(variable->type);
}

static struct storage *allocate(struct lowering *lowering, const struct variable *variable) {
    const struct type *type = variable->type;
    struct storage **storage = &lowering->frame->storage[variable->index];
    if (!needs_memory(variable))
        return *storage = in_variables(lowering, variable, type);
    const struct memory memory = lower_private(lowering, variable, type, variable->name);
    VECTOR_PUSH(lowering->arena, &lowering->living,
                (struct living){lower_only_target(memory.pointer.targets), variable->scope_end});
    return *storage = in_memory(lowering, type, memory);
}

/* Makes it if need be, for a variable that has no value yet. A pointer is then null. */
static struct storage *storage_of(struct lowering *lowering, const struct variable *variable) {
    struct storage **storage = &lowering->frame->storage[variable->index];
    if (!*storage && allocate(lowering, variable)->flow)
        set_pointer(lowering, *storage, lower_null(lowering));
    return *storage;
}

void lower_bind(struct lowering *lowering, const struct variable *variable,
                const struct value *value) {
    const struct frame *frame = lowering->frame;
    struct storage **storage = &frame->storage[variable->index];
    if (frame->is_outermost && type_is_record(variable->type)) /* already a copy of its own */
        *storage = in_memory(lowering, variable->type, value->record);
    else if (!needs_memory(variable) && !variable->is_assigned && !*storage)
        *storage = new_storage(lowering, STORAGE_VALUE, *value);
    else
        lower_storage_set(lowering, *storage ? *storage : allocate(lowering, variable), value);
}

void lower_reserve(struct lowering *lowering, const struct variable *variable) {
    if (!needs_memory(variable))
        storage_of(lowering, variable);
}

void lower_declare(struct lowering *lowering, const struct variable *variable) {
    const struct initializer *initializer = &variable->initializer;
    if (variable->data)
        return;
    if (!needs_memory(variable) && initializer->count == 1) {
        const struct value value = lower_expression(lowering, initializer->values[0].value);
        lower_bind(lowering, variable, &value);
        return;
    }
    const struct storage *storage = storage_of(lowering, variable);
    if (storage->kind != STORAGE_MEMORY)
        return;
    const struct memory memory = storage->value.record;
    if (initializer->zeroes)
        lower_copy(lowering, &memory, NULL, variable->type);
    for (uint32_t i = 0; i < initializer->count; i++) {
        const struct value value = lower_expression(lowering, initializer->values[i].value);
        const struct memory part =
            lower_memory_at(lowering, &memory, initializer->values[i].offset);
        lower_store(lowering, &part, &value);
    }
}

void lower_end_variables(struct lowering *lowering, uint32_t statement) {
    for (; lowering->living.count > lowering->frame->first_living; lowering->living.count--) {
        const struct living *last = &lowering->living.items[lowering->living.count - 1];
        if (last->scope_end > statement)
            return;
        last->object->has_ended = true;
    }
}

struct place lower_variable(struct lowering *lowering, const struct variable *variable) {
    struct place place = {.whole = variable->type, .type = variable->type, .choice = KILN_IR_NONE};
    if (variable->qualifiers.space != SPACE_PRIVATE || variable->data) {
        place.memory = shared_memory(lowering, variable);
        return place;
    }
    struct storage *storage = storage_of(lowering, variable);
    if (storage->kind == STORAGE_MEMORY)
        place.memory = storage->value.record;
    else
        place.variable = storage;
    return place;
}
