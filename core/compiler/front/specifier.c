/* Types as they are written: attributes, specifiers and declarators. */
#include "compiler/front/check.h"

#include "base/util.h"

enum { MAX_ALIGNMENT = 1 << 16, LARGEST_TYPE_BYTES = 128 };

/* ---- Attributes ---- */

static uint32_t parse_count(struct parser *parser, const char *what, uint32_t least,
                            uint32_t most) {
    const struct expression *count = parse_integer(parser, what);
    if (count->integer < least || count->integer > most)
        parser_fail(parser, count->at, "%s must be from %u to %u", what, least, most);
    return (uint32_t)count->integer;
}

/* Gives `otherwise` if the attribute has no argument. */
static uint32_t parse_optional_count(struct parser *parser, const char *what, uint32_t least,
                                     uint32_t most, uint32_t otherwise) {
    if (!parser_accept(parser, '('))
        return otherwise;
    const uint32_t count = parse_count(parser, what, least, most);
    parser_expect(parser, ')');
    return count;
}

static void parse_attribute(struct parser *parser, struct attributes *attributes) {
    static const char hints[] =
        "always_inline cold const convergent deprecated endian fallthrough flatten hot may_alias "
        "noinline nonnull noreturn nosvm nothrow pure unused used vec_type_hint visibility "
        "warn_unused_result work_group_size_hint";
    static const char unsupported[] = "address_space alias cleanup intel_reqd_sub_group_size mode "
                                      "transparent_union vector_size";
    const struct location at = parser->token.at;
    if (parser->token.kind != TOKEN_NAME && parser->token.kind < TOKEN_FIRST_KEYWORD)
        parser_expected(parser, "an attribute");
    const char *name = parser->token.symbol->name;
    size_t length = parser->token.length;
    if (length > 4 && strncmp(name, "__", 2) == 0 && strcmp(name + length - 2, "__") == 0) {
        name += 2;
        length -= 4;
    }
    parser_advance(parser);

    if (word_is_listed("aligned", name, length)) {
        const uint32_t bytes =
            parse_optional_count(parser, "an alignment", 1, MAX_ALIGNMENT, LARGEST_TYPE_BYTES);
        if (bytes & (bytes - 1))
            parser_fail(parser, at, "an alignment must be a power of two");
        attributes->alignment = (uint32_t)max_u64(attributes->alignment, bytes);
    } else if (word_is_listed("opencl_unroll_hint", name, length)) {
        attributes->unroll =
            parse_optional_count(parser, "an unroll factor", 0, INT32_MAX, UNROLL_FULLY);
    } else if (word_is_listed("ext_vector_type", name, length)) {
        attributes->vector_lanes = parse_optional_count(parser, "a vector's lanes", 2, 16, 1);
    } else if (word_is_listed("reqd_work_group_size", name, length)) {
        for (int axis = 0; axis < 3; axis++) {
            parser_expect(parser, axis ? ',' : '(');
            attributes->group_size[axis] = parse_count(parser, "a group size", 1, INT32_MAX);
        }
        parser_expect(parser, ')');
    } else if (word_is_listed("packed", name, length)) {
        attributes->is_packed = true;
    } else if (word_is_listed("overloadable", name, length)) {
        attributes->is_overloadable = true;
    } else if (word_is_listed(unsupported, name, length)) {
        parser_fail(parser, at, "the attribute %.*s is not supported", (int)length, name);
    } else {
        if (!word_is_listed(hints, name, length))
            front_warn(parser->front, at, "the unknown attribute %.*s is ignored", (int)length,
                       name);
        if (parser->token.kind == '(')
            parser_skip_parentheses(parser);
    }
}

void parse_attributes(struct parser *parser, struct attributes *attributes) {
    while (parser_accept(parser, KEYWORD_ATTRIBUTE)) {
        front_enter(parser->front, &parser->token.at);
        parser_expect(parser, '(');
        parser_expect(parser, '(');
        do {
            if (parser->token.kind != ',' && parser->token.kind != ')')
                parse_attribute(parser, attributes);
        } while (parser_accept(parser, ','));
        parser_expect(parser, ')');
        parser_expect(parser, ')');
        front_leave(parser->front);
    }
}

/* ---- Specifiers ---- */

static bool names_type(const struct token *token) {
    return token->kind == TOKEN_NAME && token->symbol->binding &&
           token->symbol->binding->kind == BINDING_TYPE;
}

bool parse_starts_type(const struct token *token) {
    return names_type(token) || (token->kind >= KEYWORD_VOID && token->kind <= KEYWORD_ATTRIBUTE);
}

static void add_qualifiers(struct parser *parser, struct declared *to, struct qualifiers more) {
    if (more.space && to->qualifiers.space && more.space != to->qualifiers.space)
        parser_fail(parser, parser->token.at, "a type cannot be both %s and %s",
                    type_space_name(to->qualifiers.space), type_space_name(more.space));
    to->qualifiers.space |= more.space;
    to->qualifiers.is_const |= more.is_const || more.space == SPACE_CONSTANT;
    to->qualifiers.is_volatile |= more.is_volatile;
}

static bool accept_qualifier(struct parser *parser, struct declared *declared) {
    const int kind = parser->token.kind;
    if (kind < KEYWORD_PRIVATE || kind > KEYWORD_RESTRICT)
        return false;
    add_qualifiers(parser, declared,
                   (struct qualifiers){kind <= KEYWORD_CONSTANT ? kind - KEYWORD_PRIVATE : 0,
                                       kind == KEYWORD_CONST, kind == KEYWORD_VOLATILE});
    declared->is_restrict |= kind == KEYWORD_RESTRICT;
    parser_advance(parser);
    return true;
}

static void adopt(struct parser *parser, struct declared *to, const struct declared *from) {
    add_qualifiers(parser, to, from->qualifiers);
    to->type = from->type;
    to->alignment = from->alignment;
    to->is_restrict |= from->is_restrict;
}

static OWN_FRAME void parse_typeof(struct parser *parser, struct declared *out) {
    parser_advance(parser);
    parser_expect(parser, '(');
    struct declared found = {0};
    if (parse_starts_type(&parser->token)) {
        found = parse_type_name(parser);
    } else {
        parser->unevaluated++;
        found.type = parse_expression(parser)->type;
        parser->unevaluated--;
    }
    adopt(parser, out, &found);
    parser_expect(parser, ')');
}

#define WORD(keyword) (1U << (KEYWORD_##keyword - KEYWORD_VOID))

/* The type that a set of keywords such as `unsigned long int` makes, or NULL. */
static const struct type *basic_type(uint32_t words) {
    static const struct {
        uint32_t words;
        enum type_kind kind;
    } basics[] = {
        {WORD(VOID), TYPE_VOID},
        {WORD(BOOL), TYPE_BOOL},
        {WORD(CHAR), TYPE_CHAR},
        {WORD(SHORT), TYPE_SHORT},
        {WORD(INT), TYPE_INT},
        {WORD(SHORT) | WORD(INT), TYPE_SHORT},
        {WORD(LONG), TYPE_LONG},
        {WORD(LONG) | WORD(INT), TYPE_LONG},
        {WORD(FLOAT), TYPE_FLOAT},
        {WORD(DOUBLE), TYPE_DOUBLE},
        {0, TYPE_INT},
    };
    const uint32_t signs = WORD(SIGNED) | WORD(UNSIGNED), sign = words & signs;
    for (size_t i = 0; i < COUNT_OF(basics) && sign != signs; i++)
        if (basics[i].words == (words & ~signs) &&
            (!sign || type_is_signed(type_of(basics[i].kind, 1))))
            return type_of(basics[i].kind + (sign == WORD(UNSIGNED)), 1);
    return NULL;
}

/* A specifier that is no qualifier and names no type. */
static bool accept_other(struct parser *parser, struct specifiers *out) {
    const uint8_t kind = parser->token.kind;
    if (kind == KEYWORD_ATTRIBUTE) {
        parse_attributes(parser, &out->attributes);
        return true;
    }
    if (kind < KEYWORD_TYPEDEF || kind > KEYWORD_IDLE)
        return false;
    if (kind <= KEYWORD_EXTERN && out->storage && out->storage != kind)
        parser_fail(parser, parser->token.at,
                    "only one of typedef, static and extern may be given");
    out->storage = kind <= KEYWORD_EXTERN ? kind : out->storage;
    out->is_kernel |= kind == KEYWORD_KERNEL;
    parser_advance(parser);
    return true;
}

void parse_specifiers(struct parser *parser, struct specifiers *out) {
    const struct token *token = &parser->token;
    struct declared *base = &out->base;
    uint32_t words = 0;
    front_enter(parser->front, &token->at);
    for (;;) {
        if (accept_qualifier(parser, base) || accept_other(parser, out))
            continue;
        if (!base->type && names_type(token)) {
            adopt(parser, base, &token->symbol->binding->declared);
            parser_advance(parser);
        } else if (token->kind < KEYWORD_VOID || token->kind > KEYWORD_TYPEOF) {
            break;
        } else if (token->kind <= KEYWORD_UNSIGNED && (words || !base->type)) {
            const uint32_t word = 1U << (token->kind - KEYWORD_VOID);
            base->type = words & word & ~WORD(LONG) ? NULL : basic_type(words | word);
            words |= word;
            if (!base->type)
                parser_fail(parser, token->at, "OpenCL C has no type with these words together");
            parser_advance(parser);
        } else if (base->type) {
            parser_fail(parser, token->at, "'%s' follows another type; is a ';' missing?",
                        token->symbol->name);
        } else if (token->kind == KEYWORD_TYPEOF) {
            parse_typeof(parser, base);
        } else {
            base->type =
                token->kind == KEYWORD_ENUM ? parse_enum(parser) : parse_record(parser, out);
        }
    }
    front_leave(parser->front);
    if (!base->type && token->kind == TOKEN_NAME)
        parser_fail(parser, token->at, "unknown type '%s'", token->symbol->name);
    if (!base->type)
        parser_expected(parser, "a type");
}

/* ---- Declarators ---- */

void parser_need_complete(struct parser *parser, const struct type *type, struct location at) {
    if (type->is_incomplete || type->kind == TYPE_VOID)
        parser_fail(parser, at, "the size of %s is not known", NAME_OF(parser, type));
}

const struct type *parser_array(struct parser *parser, const struct type *element, uint64_t count,
                                struct location at) {
    parser_need_complete(parser, element, at);
    if (count > MAX_TYPE_BYTES || count * element->bytes > MAX_TYPE_BYTES)
        parser_fail(parser, at, "this array is larger than %d MiB", MAX_TYPE_BYTES >> 20);
    struct type *array = ARENA_NEW(parser->arena, struct type);
    *array = (struct type){.kind = TYPE_ARRAY,
                           .lanes = 1,
                           .bytes = (uint32_t)count * element->bytes,
                           .alignment = element->alignment,
                           .element = element,
                           .is_incomplete = count == 0,
                           .holds_pointer = element->holds_pointer,
                           .holds_double = element->holds_double,
                           .depth = element->depth + 1,
                           .count = (uint32_t)count};
    return array;
}

/* One step from the specifiers' type toward the declared one. */
struct derivation {
    char kind; /* '*', '[' or '(' */
    struct location at;
    struct declared added; /* the qualifiers after a star */
    uint64_t count;
    parameter_list parameters;
    const struct derivation *next;
};

static struct derivation *new_derivation(struct parser *parser) {
    struct derivation *step = ARENA_NEW(parser->front->scratch, struct derivation);
    step->kind = (char)parser->token.kind;
    step->at = parser->token.at;
    parser_advance(parser);
    return step;
}

static OWN_FRAME void parse_parameter(struct parser *parser, parameter_list *list) {
    if (parser->token.kind == TOKEN_ELLIPSIS)
        parser_fail(parser, parser->token.at,
                    "only printf may take a variable number of arguments");
    if (list->count == MAX_ARGUMENTS)
        parser_fail(parser, parser->token.at, "a function has at most %d parameters",
                    MAX_ARGUMENTS);
    struct specifiers specifiers = {0};
    struct declarator declarator;
    parse_specifiers(parser, &specifiers);
    parse_declarator(parser, &specifiers, &declarator);
    struct declared *declared = &declarator.declared;
    if (declarator.parameters)
        parser_fail(parser, declarator.at, "OpenCL C has no pointers to functions");
    if (declared->type->kind == TYPE_VOID && !list->count && !declarator.name &&
        parser->token.kind == ')')
        return;
    if (declared->type->kind == TYPE_ARRAY)
        *declared = (struct declared){
            .type = type_pointer(parser->arena, declared->type->element, declared->qualifiers),
            .is_restrict = declared->is_restrict};
    if (declared->qualifiers.space != SPACE_PRIVATE && declared->type->kind != TYPE_IMAGE)
        parser_fail(parser, declarator.at, "a parameter cannot be %s, only point there",
                    type_space_name(declared->qualifiers.space));
    declared->qualifiers.space = SPACE_PRIVATE;
    PARSER_PUSH(parser, list, (struct parameter){declarator.name, declarator.at, *declared});
}

static void parse_suffix(struct parser *parser, struct derivation *step) {
    if (step->kind == '(') {
        if (parser->token.kind != ')') {
            do
                parse_parameter(parser, &step->parameters);
            while (parser_accept(parser, ','));
        }
        parser_expect(parser, ')');
        return;
    }
    while (accept_qualifier(parser, &step->added) || parser_accept(parser, KEYWORD_STATIC)) {
    }
    if (parser->token.kind != ']')
        step->count = parse_count(parser, "the size of an array", 1, MAX_TYPE_BYTES);
    parser_expect(parser, ']');
}

/* Gives the steps in the order in which they apply: stars, suffixes from the right, then what is
 * in parentheses. */
static const struct derivation *parse_derivations(struct parser *parser, struct declarator *out) {
    const struct derivation *first = NULL, **rest = &first;
    front_enter(parser->front, &parser->token.at);
    parse_attributes(parser, &out->attributes);
    while (parser->token.kind == '*') {
        struct derivation *step = new_derivation(parser);
        do
            parse_attributes(parser, &out->attributes);
        while (accept_qualifier(parser, &step->added) || parser_accept(parser, KEYWORD_IDLE));
        *rest = step;
        rest = &step->next;
    }
    if (parser->token.kind == TOKEN_NAME) {
        out->at = parser->token.at;
        out->name = parser_expect_name(parser);
    } else if (parser->token.kind == '(' && parser_peek(parser)->kind != ')' &&
               !parse_starts_type(parser_peek(parser))) {
        parser_advance(parser);
        *rest = parse_derivations(parser, out);
        parser_expect(parser, ')');
    }
    while (parser->token.kind == '[' || parser->token.kind == '(') {
        struct derivation *step = new_derivation(parser);
        parse_suffix(parser, step);
        step->next = *rest;
        *rest = step;
    }
    parse_attributes(parser, &out->attributes);
    front_leave(parser->front);
    return first;
}

static OWN_FRAME void derive(struct parser *parser, const struct derivation *step,
                             struct declarator *out) {
    struct declared *declared = &out->declared;
    if (out->parameters)
        parser_fail(parser, step->at, "OpenCL C has no pointers to functions, nor arrays of them");
    if (declared->type->depth >= MAX_TYPE_DEPTH)
        parser_fail(parser, step->at, "this type is nested more than %d levels deep",
                    MAX_TYPE_DEPTH);
    if (step->kind == '(') {
        out->parameters = &step->parameters;
    } else if (step->kind == '[') {
        declared->type = parser_array(parser, declared->type, step->count, step->at);
        declared->is_restrict = step->added.is_restrict;
    } else {
        const struct type *type = type_pointer(parser->arena, declared->type, declared->qualifiers);
        *declared = step->added;
        declared->type = type;
    }
}

void parse_declarator(struct parser *parser, const struct specifiers *specifiers,
                      struct declarator *out) {
    *out = (struct declarator){NULL, parser->token.at, specifiers->base, specifiers->attributes};
    const struct derivation *step = parse_derivations(parser, out);
    if (out->attributes.vector_lanes) {
        const struct type *lane = out->declared.type;
        out->declared.type = type_of(lane->kind, out->attributes.vector_lanes);
        if (!out->declared.type || lane->lanes != 1)
            parser_fail(parser, out->at, "a vector has 2, 3, 4, 8 or 16 numbers");
    }
    for (; step; step = step->next)
        derive(parser, step, out);
}

struct declared parse_type_name(struct parser *parser) {
    struct specifiers specifiers = {0};
    struct declarator declarator;
    parse_specifiers(parser, &specifiers);
    parse_declarator(parser, &specifiers, &declarator);
    if (declarator.name || declarator.parameters || specifiers.storage)
        parser_fail(parser, declarator.at, "expected only a type here");
    return declarator.declared;
}
