/* Places: variables, what pointers point to, members and lanes; and assignments to them. */
#include "compiler/front/check.h"

#include "base/util.h"

/* The variable that a place is, or is part of; else NULL. */
static struct variable *root_of(const struct expression *place) {
    while (place->kind == EXPRESSION_MEMBER || place->kind == EXPRESSION_SWIZZLE ||
           place->kind == EXPRESSION_LANE)
        place = place->a;
    return place->kind == EXPRESSION_DEREFERENCE ? NULL : (struct variable *)place->variable;
}

const struct expression *check_variable(struct parser *parser, enum expression_kind kind,
                                        const struct variable *variable, struct location at) {
    struct expression *place = check_node(parser, kind, variable->type, at, NULL, NULL);
    place->variable = variable;
    place->qualifiers = variable->qualifiers;
    place->alignment = variable->alignment;
    for (uint32_t i = 0; kind == EXPRESSION_LITERAL && i < variable->initializer.count; i++)
        check_adopt(parser, place, variable->initializer.values[i].value);
    if (variable->qualifiers.space == SPACE_CONSTANT && !variable->data && !parser->unevaluated)
        PARSER_PUSH(parser, &parser->early_uses, (struct early_use){variable, at});
    return place;
}

/* ---- Pointers ---- */

const struct expression *check_pointer_to(struct parser *parser, const struct expression *place,
                                          const struct type *element, struct location at) {
    struct variable *variable = root_of(place);
    if (variable)
        variable->is_address_taken = true;
    const struct type *type = type_pointer(parser->arena, element, place->qualifiers);
    return check_node(parser, EXPRESSION_ADDRESS, type, at, place, NULL);
}

const struct expression *check_address(struct parser *parser, const struct expression *operand,
                                       struct location at) {
    if (operand->kind == EXPRESSION_SWIZZLE || operand->kind == EXPRESSION_LANE)
        parser_fail(parser, at, "the lanes of a vector have no address");
    if (!operand->is_place)
        parser_fail(parser, at, "this value has no address");
    return check_pointer_to(parser, operand, operand->type, at);
}

const struct expression *check_dereference(struct parser *parser, const struct expression *operand,
                                           struct location at) {
    const struct expression *pointer = check_value(parser, operand);
    const struct type *type = pointer->type;
    if (type->kind != TYPE_POINTER)
        parser_fail(parser, at, "expected a pointer, not %s", NAME_OF(parser, type));
    struct expression *place =
        check_node(parser, EXPRESSION_DEREFERENCE, type->element, at, pointer, NULL);
    place->qualifiers = type->qualifiers;
    place->alignment = type->element->alignment;
    /* The elements of an array in a packed struct are no better aligned than the array. */
    while (pointer->kind == EXPRESSION_OFFSET)
        pointer = pointer->a;
    if (pointer->kind == EXPRESSION_ADDRESS)
        place->alignment = (uint32_t)min_u64(place->alignment, pointer->a->alignment);
    return place;
}

/* ---- Lanes ---- */

static struct expression *part_of(struct parser *parser, enum expression_kind kind,
                                  const struct type *type, const struct expression *whole,
                                  const struct expression *index, struct location at) {
    struct expression *part = check_node(parser, kind, type, at, whole, index);
    part->is_place = whole->is_place;
    part->qualifiers = whole->qualifiers;
    part->alignment = (uint32_t)min_u64(whole->alignment, type->alignment);
    return part;
}

static const struct expression *swizzle(struct parser *parser, const struct expression *vector,
                                        const uint8_t *lanes, uint32_t count, struct location at) {
    const struct expression *inner = vector->kind == EXPRESSION_SWIZZLE ? vector : NULL;
    struct expression *part =
        part_of(parser, EXPRESSION_SWIZZLE, type_of(vector->type->kind, count),
                inner ? inner->a : vector, NULL, at);
    for (uint32_t i = 0; i < count; i++)
        part->lanes[i] = inner ? inner->lanes[min_u64(lanes[i], inner->type->lanes - 1)] : lanes[i];
    return part;
}

/* Gives how many lanes a name such as xyz, s01 or hi selects; 0 if it is none of these. */
static uint32_t decode_lanes(const struct type *type, const struct symbol *name, uint8_t *out) {
    static const char *const halves[] = {"lo", "hi", "even", "odd"};
    const uint32_t half = (type->lanes + 1) / 2;
    for (uint32_t which = 0; which < COUNT_OF(halves); which++) {
        if (strcmp(name->name, halves[which]) != 0)
            continue;
        for (uint32_t i = 0; i < half; i++)
            out[i] = (uint8_t)(which < 2 ? which * half + i : 2 * i + which - 2);
        return half;
    }
    const bool is_numeric = (name->name[0] | 0x20) == 's';
    const char *letters = name->name + is_numeric;
    const char *alphabet = is_numeric                   ? "0123456789abcdef"
                           : strchr("rgba", letters[0]) ? "rgba"
                                                        : "xyzw";
    const uint32_t count = name->length - is_numeric;
    for (uint32_t i = 0; i < count; i++) {
        const char *found = strchr(alphabet, is_numeric ? letters[i] | 0x20 : letters[i]);
        if (i == 16 || !found || (uint32_t)(found - alphabet) >= type->lanes)
            return 0;
        out[i] = (uint8_t)(found - alphabet);
    }
    return count;
}

const struct expression *check_index(struct parser *parser, const struct expression *base,
                                     const struct expression *index, struct location at) {
    index = check_value(parser, index);
    if (base->type->lanes == 1) {
        base = check_value(parser, base);
        if (base->type->kind != TYPE_POINTER && index->type->kind != TYPE_POINTER)
            parser_fail(parser, at, "%s cannot be indexed", NAME_OF(parser, base->type));
    }
    if (index->type->lanes != 1 || type_is_float(index->type) ||
        (base->type->lanes > 1 && !type_is_integer(index->type)))
        parser_fail(parser, index->at, "an index must be an integer, not %s",
                    NAME_OF(parser, index->type));
    if (base->type->lanes == 1)
        return check_dereference(parser, check_binary(parser, OPERATION_ADD, base, index, at), at);
    if (index->kind == EXPRESSION_CONSTANT && index->integer < base->type->lanes)
        return swizzle(parser, base, &(uint8_t){(uint8_t)index->integer}, 1, at);
    return part_of(parser, EXPRESSION_LANE, type_lane(base->type),
                   base->kind == EXPRESSION_SWIZZLE ? check_value(parser, base) : base,
                   check_convert(parser, type_of(TYPE_LONG, 1), index), at);
}

/* ---- Members ---- */

static const struct expression *temporary(struct parser *parser, const struct expression *value) {
    const struct declared declared = {value->type, {SPACE_PRIVATE, true}};
    struct variable *variable = parser_new_variable(parser, "a temporary", &declared, value->at);
    struct initial_value *initial = ARENA_NEW(parser->arena, struct initial_value);
    initial->value = value;
    variable->initializer = (struct initializer){initial, 1};
    return check_variable(parser, EXPRESSION_LITERAL, variable, value->at);
}

const struct expression *check_member(struct parser *parser, const struct expression *operand,
                                      const struct symbol *name, struct location at) {
    const struct type *type = operand->type;
    uint8_t lanes[16];
    const uint32_t count = type->lanes > 1 ? decode_lanes(type, name, lanes) : 0;
    if (type_of(type->kind, count))
        return swizzle(parser, operand, lanes, count, at);
    const struct member *member = type_is_record(type) ? record_find(type, name->name) : NULL;
    if (!member)
        parser_fail(parser, at, "%s has no %s '%s'%s", NAME_OF(parser, type),
                    type->lanes > 1 ? "lanes" : "member", name->name,
                    type->kind == TYPE_POINTER ? "; use '->' with a pointer" : "");

    struct expression *place =
        part_of(parser, EXPRESSION_MEMBER, member->type,
                operand->is_place ? operand : temporary(parser, operand), NULL, at);
    place->offset = member->offset;
    place->qualifiers.is_const |= member->qualifiers.is_const;
    place->qualifiers.is_volatile |= member->qualifiers.is_volatile;
    if (member->offset)
        place->alignment = (uint32_t)min_u64(place->alignment, member->offset & -member->offset);
    return member->name ? place : check_member(parser, place, name, at);
}

/* ---- Assignments ---- */

static bool repeats_lane(const struct expression *place) {
    uint32_t seen = 0;
    for (uint32_t i = 0; i < place->type->lanes; i++)
        seen |= 1U << place->lanes[i];
    return (uint32_t)__builtin_popcount(seen) != place->type->lanes;
}

const struct expression *check_assign(struct parser *parser, const struct expression *place,
                                      const struct expression *operand, struct location at) {
    if (!place->is_place || place->type->kind == TYPE_ARRAY)
        parser_fail(parser, at, "%s cannot be assigned to",
                    place->is_place ? "an array" : "this value");
    if (place->qualifiers.is_const)
        parser_fail(parser, at, "this changes something that is %s",
                    place->qualifiers.space == SPACE_CONSTANT ? "__constant" : "const");
    if (place->kind == EXPRESSION_SWIZZLE && repeats_lane(place))
        parser_fail(parser, at, "this assigns to one lane twice");
    struct variable *variable = root_of(place);
    if (variable)
        variable->is_assigned = true;
    struct expression *node = check_node(parser, EXPRESSION_ASSIGN, place->type, at, place,
                                         check_assignable(parser, place->type, operand));
    node->has_effects = true;
    return node;
}

const struct expression *check_update(struct parser *parser, enum operation operation,
                                      const struct expression *place,
                                      const struct expression *operand, struct location at) {
    const struct expression *current =
        check_node(parser, EXPRESSION_CURRENT, place->type, place->at, NULL, NULL);
    return check_assign(parser, place, check_binary(parser, operation, current, operand, at), at);
}

const struct expression *check_step(struct parser *parser, const struct expression *place,
                                    bool goes_up, bool gives_old, struct location at) {
    struct expression *node =
        (struct expression *)check_update(parser, goes_up ? OPERATION_ADD : OPERATION_SUBTRACT,
                                          place, check_integer(parser, TYPE_INT, 1, at), at);
    node->gives_old = gives_old;
    return node;
}
