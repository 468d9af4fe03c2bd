/* Attributes: those that mean something, those that are hints, and those that are refused. */
#include "compiler/front/check.h"

#include "base/util.h"

enum { MAX_ALIGNMENT = 1 << 16, LARGEST_TYPE_BYTES = 128 };

uint32_t parse_count(struct parser *parser, const char *what, uint32_t least, uint32_t most) {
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
    size_t length = parser->token.symbol->length;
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
