/* Calls of built-in functions. A signature has one generic type, T, so choosing an overload is
 * finding T from the arguments. Where the standard's overloads would tie, as in max(int, uint), C's
 * usual conversions decide. */
#include "compiler/front/builtin_table.h"
#include "compiler/front/check.h"

/* ---- Signatures ---- */

enum { MAX_PATTERNS = 5 };

/* One type of a signature: see builtin_table.h. */
struct pattern {
    char access; /* '&', '*', '@', or 0 for a value */
    char letter;
    uint8_t lanes;
};

struct resolution {
    const struct builtin_name *name;
    struct pattern result, parameters[MAX_PATTERNS];
    size_t count;
    const struct expression **arguments;
    const struct type *generic;
    uint32_t other_lanes; /* of X and Y */
};

static const char *read_pattern(const char *text, struct pattern *out) {
    out->access = strchr("&*@", *text) ? *text++ : 0;
    out->letter = *text++;
    out->lanes = *text >= '1' && *text <= '9' ? (uint8_t)(*text++ - '0') : 1;
    return text;
}

static bool allows(const struct resolution *call, enum type_kind kind) {
    return call->name->entry->kinds >> kind & 1U;
}

/* The kind for scalars, of which the function takes none as it is. */
static enum type_kind fallback_kind(const struct resolution *call, enum type_kind highest) {
    if (highest <= TYPE_ULONG && allows(call, TYPE_INT))
        return highest == TYPE_ULONG ? TYPE_UINT : TYPE_INT;
    return TYPE_FLOAT;
}

/* A pointer settles T; else a vector does; else the highest rank among the scalars. */
static const struct type *deduce(const struct resolution *call) {
    const struct builtin_name *name = call->name;
    enum type_kind settled = TYPE_VOID, best = TYPE_VOID, highest = TYPE_VOID;
    uint32_t lanes = name->builtin.width;
    for (size_t i = 0; i < call->count; i++) {
        const struct pattern *pattern = &call->parameters[i];
        const struct type *type = call->arguments[i]->type;
        if (pattern->access && type->kind == TYPE_POINTER)
            type = type->element;
        if (!type_is_number(type) || !strchr("TSIUC", pattern->letter))
            continue;
        if (lanes == 1 && !(name->entry->flags & BUILTIN_WIDTH))
            lanes = type->lanes;
        if (pattern->letter != 'T' && pattern->letter != 'S')
            continue;
        if (pattern->access || (type->lanes > 1 && !settled))
            settled = type->kind;
        const enum type_kind kind =
            type->kind < TYPE_INT && !allows(call, type->kind) ? TYPE_INT : type->kind;
        highest = kind > highest ? kind : highest;
        if (allows(call, kind))
            best = best && best != kind ? type_common_kind(best, kind) : kind;
    }
    const enum type_kind kind = settled ? settled : best ? best : fallback_kind(call, highest);
    const bool drops_fraction = !settled && kind <= TYPE_ULONG && highest > TYPE_ULONG;
    return allows(call, kind) && !drops_fraction ? type_of(kind, lanes) : NULL;
}

static bool suits_shape(uint32_t flags, uint32_t lanes) {
    return !(flags & BUILTIN_SCALAR && lanes != 1) && !(flags & BUILTIN_VECTOR && lanes == 1) &&
           !(flags & BUILTIN_UP_TO_4 && lanes > 4) &&
           !(flags & BUILTIN_3_OR_4 && lanes != 3 && lanes != 4);
}

static const struct type *pattern_type(const struct resolution *call,
                                       const struct pattern *pattern) {
    static const char fixed_letters[] = "viuzhf";
    static const enum type_kind fixed_kinds[] = {TYPE_VOID,  TYPE_INT,  TYPE_UINT,
                                                 TYPE_ULONG, TYPE_HALF, TYPE_FLOAT};
    const char *fixed = strchr(fixed_letters, pattern->letter);
    if (fixed)
        return type_of(fixed_kinds[fixed - fixed_letters], pattern->lanes);
    const struct type *generic = call->generic, *mask = type_mask(generic);
    switch (pattern->letter) {
    case 'S': return type_lane(generic);
    case 'I': return type_of(TYPE_INT, generic->lanes);
    case 'U': return type_of(mask->kind + 1, generic->lanes);
    case 'F': return type_of(TYPE_HALF + (mask->kind - TYPE_SHORT) / 2, generic->lanes);
    case 'W': return type_of(generic->kind + 2, generic->lanes);
    case 'C': return mask;
    case 'R': return generic->lanes == 1 ? type_of(TYPE_INT, 1) : mask;
    case 'X': return type_of(mask->kind + 1, call->other_lanes);
    case 'Y': return type_of(generic->kind, call->other_lanes);
    default: return generic;
    }
}

/* Where no overload depends on what it points to, a pointer may be to void or to integers of that
 * size: halves are often kept as ushorts. */
static const struct expression *adapt_pointer(struct parser *parser, const struct pattern *pattern,
                                              const struct type *element,
                                              const struct expression *value) {
    const struct type *from = value->type;
    if (from->kind != TYPE_POINTER || (pattern->access != '&' && from->qualifiers.is_const) ||
        (pattern->access == '@' && from->qualifiers.space == SPACE_PRIVATE))
        return NULL;
    if (from->element == element)
        return value;
    const bool is_alike =
        from->element->kind == TYPE_VOID ||
        (type_is_integer(from->element) && type_mask(from->element) == type_mask(element));
    if (strchr("TS", pattern->letter) || !is_alike)
        return NULL;
    return check_convert(parser, type_pointer(parser->arena, element, from->qualifiers), value);
}

/* The argument as the function takes it, or NULL. */
static const struct expression *adapt(struct parser *parser, struct resolution *call,
                                      size_t index) {
    const struct pattern *pattern = &call->parameters[index];
    const struct expression *value = call->arguments[index];
    const struct type *from = value->type;
    if (pattern->letter == 'X')
        call->other_lanes = from->lanes;
    const struct type *type = pattern_type(call, pattern);
    if (pattern->access)
        return adapt_pointer(parser, pattern, type, value);
    if (!type_is_number(from) || (pattern->letter == 'X' && from->lanes == 1))
        return NULL;
    if (pattern->letter == 'C' && type_is_integer(from) && from->kind != TYPE_BOOL &&
        type_mask(from) == type)
        return value;
    if (pattern->letter == 'C') /* narrowing could lose the bits that are set */
        return type->lanes == 1 && from->lanes == 1 && type_is_integer(from)
                   ? check_convert(parser, type, check_condition(parser, value))
                   : NULL;
    if (from->lanes > 1)
        return from == type ? value : NULL;
    return check_convert(parser, type, check_convert(parser, type_lane(type), value));
}

static bool crosses_spaces(const struct resolution *call) {
    const enum space to = call->arguments[0]->type->qualifiers.space;
    const enum space from = call->arguments[1]->type->qualifiers.space;
    return (to == SPACE_LOCAL && from == SPACE_GLOBAL) ||
           (to == SPACE_GLOBAL && from == SPACE_LOCAL);
}

/* Converts the arguments, or gives false and leaves them alone. */
static bool resolve(struct parser *parser, struct resolution *call) {
    const struct builtin_entry *entry = call->name->entry;
    const struct expression *adapted[MAX_PATTERNS];
    if (entry->kinds &&
        (!(call->generic = deduce(call)) || !suits_shape(entry->flags, call->generic->lanes)))
        return false;
    for (size_t i = 0; i < call->count; i++)
        if (!(adapted[i] = adapt(parser, call, i)))
            return false;
    if (entry->flags & BUILTIN_COPY && !crosses_spaces(call))
        return false;
    for (size_t i = 0; i < call->count; i++)
        call->arguments[i] = adapted[i];
    return true;
}

static _Noreturn void reject(struct parser *parser, const struct symbol *name, size_t first,
                             struct location at) {
    parser_fail(parser, at, "no form of %s takes %s%s", name->name,
                check_spell_operands(parser, first),
                strcmp(name->name, "abs") == 0 ? "; floats have fabs" : "");
}

/* Gives the type of the result. */
static const struct type *check_listed(struct parser *parser, const struct symbol *name,
                                       size_t first, struct location at) {
    const struct builtin_entry *entry = name->builtin->entry;
    struct resolution call = {name->builtin};
    for (const char *text = read_pattern(entry->signature, &call.result) + 1; *text;)
        text = read_pattern(text, &call.parameters[call.count++]);
    if (entry->flags & BUILTIN_IMAGE) {
        parser_refuse(parser, at, IMAGES_REFUSAL);
        if (strcmp(name->name, "get_image_dim") == 0 && parser->operands.count > first &&
            strcmp(NAME_OF(parser, parser->operands.items[first]->type), "image3d_t") == 0)
            call.result.lanes = 4;
        return pattern_type(&call, &call.result);
    }
    if (parser->operands.count - first != call.count)
        parser_fail(parser, at, "%s takes %zu argument%s, not %zu", name->name, call.count,
                    plural(call.count), parser->operands.count - first);
    call.arguments = call.count ? parser->operands.items + first : NULL;
    if (!resolve(parser, &call))
        reject(parser, name, first, at);
    if (call.parameters[0].access == '@' && call.generic->bytes == 8 &&
        !(parser->front->features & KILN_FEATURE_ATOMIC64))
        parser_refuse(parser, at,
                      "64-bit atomics (cl_khr_int64_base_atomics) are missing on this device");
    if (entry->flags & BUILTIN_GROUP && parser->routine && !parser->unevaluated)
        parser->routine->sees_groups = true;
    return pattern_type(&call, &call.result);
}

/* ---- Calls ---- */

/* convert_ and as_. */
static const struct expression *conversion(struct parser *parser, const struct symbol *name,
                                           size_t first, struct location at) {
    const struct builtin_name *decoded = name->builtin;
    const struct type *to = decoded->type;
    if (parser->operands.count != first + 1 || !type_is_number(parser->operands.items[first]->type))
        reject(parser, name, first, at);
    const struct expression *value = parser->operands.items[first];
    if (value->type->kind == TYPE_BOOL)
        value = check_promoted(parser, value);
    if (decoded->family == FAMILY_BITCAST) {
        if (value->type->bytes != to->bytes)
            parser_fail(parser, at, "%s needs %u bytes, but %s has %u", name->name, to->bytes,
                        value->type->name, value->type->bytes);
        parser->operands.count = first;
        return value->type == to ? value
                                 : check_node(parser, EXPRESSION_BITCAST, to, at, value, NULL);
    }
    if (value->type->lanes != to->lanes)
        reject(parser, name, first, at);
    parser->operands.items[first] = value;
    struct expression *node = check_gather(parser, EXPRESSION_BUILTIN, to, first, at);
    node->builtin = decoded->builtin;
    return node;
}

const struct expression *builtin_call(struct parser *parser, const struct symbol *name,
                                      size_t first, struct location at) {
    const struct builtin_name *decoded = name->builtin;
    if (decoded->type)
        return conversion(parser, name, first, at);
    if (!decoded->entry)
        format_check(parser, first, at);
    const struct type *type =
        decoded->entry ? check_listed(parser, name, first, at) : type_of(TYPE_INT, 1);
    struct expression *node = check_gather(parser, EXPRESSION_BUILTIN, type, first, at);
    node->builtin = decoded->builtin;
    const bool uses_subgroups = strncmp(name->name, "sub_group", strlen("sub_group")) == 0;
    node->has_effects |=
        !decoded->entry || strpbrk(decoded->entry->signature, "v*@") || uses_subgroups;
    if (parser->routine)
        parser->routine->function.uses_subgroups |= uses_subgroups;
    return node;
}
