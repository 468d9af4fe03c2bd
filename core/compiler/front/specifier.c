/* Specifiers: the words of a declaration that come before its declarators. */
#include "compiler/front/check.h"

#include "base/util.h"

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

bool parse_qualifier(struct parser *parser, struct declared *declared) {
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
        if (parse_qualifier(parser, base) || accept_other(parser, out))
            continue;
        if (!base->type && names_type(token)) {
            adopt(parser, base, &token->symbol->binding->declared);
            out->parameters = token->symbol->binding->parameters;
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
        } else if (token->kind == KEYWORD_ENUM) {
            parse_enum(parser, base);
        } else {
            base->type = parse_record(parser, out);
        }
    }
    front_leave(parser->front);
    if (!base->type && token->kind == TOKEN_NAME)
        parser_fail(parser, token->at, "unknown type '%s'", token->symbol->name);
    if (!base->type)
        parser_expected(parser, "a type");
}
