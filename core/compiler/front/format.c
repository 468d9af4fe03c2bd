/* Checks the format of a printf against its arguments, and converts them to suit it. */
#include "compiler/front/check.h"

#include <stdlib.h>

struct conversion {
    const char *text;
    int length;
    uint32_t lanes;
    uint32_t lane_bytes; /* as the length modifier says, or 0 */
    char letter;
};

static const char *string_of(const struct expression *value) {
    if (value->kind != EXPRESSION_ADDRESS || value->a->kind != EXPRESSION_VARIABLE ||
        !value->a->variable->is_string)
        return NULL;
    return (const char *)value->a->variable->data;
}

/* %[flags][width][.precision][vector][length]letter */
static struct conversion read_conversion(const char *start) {
    static const struct {
        char text[3];
        uint8_t bytes;
    } modifiers[] = {{"hh", 1}, {"hl", 4}, {"h", 2}, {"ll", 8}, {"l", 8}, {"z", 8}, {"", 0}};
    struct conversion conversion = {.text = start, .lanes = 1};
    const char *at = start + 1 + strspn(start + 1, "-+ #0");
    at += strspn(at, "0123456789");
    if (*at == '.')
        at += 1 + strspn(at + 1, "0123456789");
    if (*at == 'v') {
        const size_t digits = strspn(++at, "0123456789");
        const uint32_t lanes = digits == 1 || digits == 2 ? (uint32_t)strtoul(at, NULL, 10) : 0;
        conversion.lanes = lanes > 1 ? lanes : 0;
        at += digits;
    }
    size_t i = 0;
    while (strncmp(at, modifiers[i].text, strlen(modifiers[i].text)) != 0)
        i++;
    at += strlen(modifiers[i].text);
    conversion.lane_bytes = modifiers[i].bytes;
    conversion.letter = *at;
    conversion.length = (int)(at - start) + (*at != 0);
    return conversion;
}

/* The argument as the conversion takes it, or NULL. */
static const struct expression *adapt(struct parser *parser, const struct conversion *conversion,
                                      const struct expression *value) {
    const struct type *type = value->type;
    if (type->lanes != conversion->lanes)
        return NULL;
    if (conversion->letter == 's')
        return string_of(value) ? value : NULL;
    if (conversion->letter == 'p')
        return type->kind == TYPE_POINTER ? value : NULL;
    if (strchr("diouxXc", conversion->letter) ? !type_is_integer(type) : !type_is_float(type))
        return NULL;
    if (type->lanes > 1) {
        const bool suits =
            !conversion->lane_bytes || conversion->lane_bytes == type_lane(type)->bytes;
        return suits && conversion->letter != 'c' ? value : NULL;
    }
    if (type_is_float(type))
        return value;
    if (type->bytes == 8 && conversion->lane_bytes != 8)
        front_warn(parser->front, value->at, "%.*s prints only part of a %s; use %%l%c",
                   conversion->length, conversion->text, type->name, conversion->letter);
    const enum type_kind kind = conversion->lane_bytes == 8 ? TYPE_LONG : TYPE_INT;
    return check_convert(parser, type_of(kind + !type_is_signed(type), 1), value);
}

void format_check(struct parser *parser, size_t first, struct location at) {
    const size_t end = parser->operands.count;
    const char *format = first < end ? string_of(parser->operands.items[first]) : NULL;
    if (!format)
        parser_fail(parser, at, "the format of printf must be a string literal");
    if (end - first > MAX_ARGUMENTS)
        parser_fail(parser, at, "printf takes at most %d arguments", MAX_ARGUMENTS);
    size_t next = first + 1;
    while ((format = strchr(format, '%'))) {
        const struct conversion conversion = read_conversion(format);
        format += conversion.length;
        if (conversion.letter == '%' && conversion.length == 2)
            continue;
        if (!conversion.letter || !strchr("diouxXcfFeEgGaAsp", conversion.letter) ||
            !type_of(TYPE_INT, conversion.lanes))
            parser_fail(parser, at, "printf has no conversion %.*s", conversion.length,
                        conversion.text);
        if (next == end)
            parser_fail(parser, at, "printf has no argument for %.*s", conversion.length,
                        conversion.text);
        const struct expression *value = parser->operands.items[next];
        if (!(parser->operands.items[next++] = adapt(parser, &conversion, value)))
            parser_fail(parser, value->at, "%.*s cannot print this %s%s", conversion.length,
                        conversion.text, NAME_OF(parser, value->type),
                        conversion.letter == 's' ? ": it takes only string literals" : "");
    }
    const size_t used = next;
    if (next < end)
        front_warn(parser->front, parser->operands.items[next]->at,
                   "the format has no conversion for this argument");
    for (; next < end; next++)
        if (parser->operands.items[next]->has_effects)
            parser_fail(parser, at, "an argument that printf does not print has side effects");
    parser->operands.count = used;
}
