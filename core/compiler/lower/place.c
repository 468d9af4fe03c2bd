/* Places: finding the variable, memory or lanes that an expression names, and reading and writing
 * them. */
#include "compiler/lower/lower.h"

/* A vector that is a value stands in as a variable that is never assigned. */
static struct place vector_place(struct lowering *lowering, const struct expression *vector) {
    if (vector->is_place)
        return lower_place(lowering, vector);
    struct storage *storage = ARENA_NEW(lowering->arena, struct storage);
    *storage = (struct storage){.kind = STORAGE_VALUE, .value = lower_expression(lowering, vector)};
    return (struct place){.variable = storage, .whole = vector->type, .choice = KILN_IR_NONE};
}

static struct place select_lanes(struct lowering *lowering, const struct expression *expression) {
    struct place place = vector_place(lowering, expression->a);
    if (expression->kind == EXPRESSION_SWIZZLE) {
        place.lane_count = expression->type->lanes;
        memcpy(place.lanes, expression->lanes, sizeof place.lanes);
        return place;
    }
    if (!place.lane_count)
        for (; place.lane_count < place.whole->lanes; place.lane_count++)
            place.lanes[place.lane_count] = (uint8_t)place.lane_count;
    place.choice = lower_expression(lowering, expression->b).lanes[0];
    return place;
}

struct place lower_place(struct lowering *lowering, const struct expression *expression) {
    struct place place = {.whole = expression->type, .choice = KILN_IR_NONE};
    lower_enter(lowering, expression->at);
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        lower_declare(lowering, expression->variable);
        place = lower_variable(lowering, expression->variable);
        break;
    case EXPRESSION_VARIABLE: place = lower_variable(lowering, expression->variable); break;
    case EXPRESSION_DEREFERENCE:
        place.memory.pointer = lower_expression(lowering, expression->a).pointer;
        place.memory.alignment = expression->alignment;
        break;
    case EXPRESSION_MEMBER:
        place.memory = lower_place(lowering, expression->a).memory;
        place.memory = lower_memory_at(lowering, &place.memory, expression->offset);
        break;
    default: place = select_lanes(lowering, expression); break;
    }
    place.type = expression->type;
    place.memory.is_volatile |= expression->qualifiers.is_volatile;
    if (expression->kind != EXPRESSION_SWIZZLE && expression->kind != EXPRESSION_MEMBER)
        place.memory.at = expression->at;
    lower_leave(lowering);
    return place;
}

/* ---- Reading and writing ---- */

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
