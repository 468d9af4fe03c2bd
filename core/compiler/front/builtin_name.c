/* What the name of a built-in function says: its entry, and its suffixes. */
#include "compiler/front/builtin_table.h"
#include "compiler/front/check.h"

#include "base/util.h"

/* Takes a suffix off the first `length` bytes of a name. */
static bool strip(const char *name, size_t *length, const char *suffix) {
    const size_t bytes = strlen(suffix);
    if (*length < bytes || memcmp(name + *length - bytes, suffix, bytes) != 0)
        return false;
    *length -= bytes;
    return true;
}

static enum rounding strip_rounding(const char *name, size_t *length) {
    static const char *const suffixes[] = {"", "_rte", "_rtz", "_rtp", "_rtn"};
    for (enum rounding rounding = ROUNDING_EVEN; rounding <= ROUNDING_DOWN; rounding++)
        if (strip(name, length, suffixes[rounding]))
            return rounding;
    return ROUNDING_DEFAULT;
}

static uint8_t strip_width(const char *name, size_t *length) {
    static const struct {
        const char *suffix;
        uint8_t width;
    } widths[] = {{"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (strip(name, length, widths[i].suffix))
            return widths[i].width;
    return 1;
}

/* The number that a name is built in as, whatever the program has made of it since. */
static const struct type *named_type(struct parser *parser, const char *name, size_t length) {
    const struct binding *binding = front_symbol(parser->front, name, length)->binding;
    while (binding && binding->scope > 0)
        binding = binding->shadowed;
    return binding && type_is_number(binding->declared.type) ? binding->declared.type : NULL;
}

static void decode_table_name(struct parser *parser, const char *name, struct builtin_name *out) {
    size_t length = strlen(name);
    out->entry = builtin_table_find(name, length);
    out->builtin.width = 1;
    if (!out->entry) {
        out->builtin.rounding = strip_rounding(name, &length);
        out->builtin.width = strip_width(name, &length);
        const uint32_t needs = BUILTIN_WIDTH | (out->builtin.rounding ? BUILTIN_ROUNDING : 0);
        out->entry = builtin_table_find(name, length);
        if (!out->entry || (out->entry->flags & needs) != needs)
            return;
    }
    const uint32_t needs_width = BUILTIN_WIDTH | BUILTIN_VECTOR;
    if ((out->entry->flags & needs_width) != needs_width || out->builtin.width > 1)
        out->family = FAMILY_TABLE;
    out->builtin.name = front_symbol(parser->front, name, length)->name;
}

static void decode(struct parser *parser, const struct symbol *symbol, struct builtin_name *out) {
    const char *name = symbol->name;
    size_t length = symbol->length;
    if (strncmp(name, "as_", 3) == 0) {
        out->type = named_type(parser, name + 3, length - 3);
        out->family = out->type ? FAMILY_BITCAST : FAMILY_NONE;
    } else if (strncmp(name, "convert_", 8) == 0) {
        length -= 8;
        out->builtin = (struct builtin){"convert", 1, strip_rounding(name + 8, &length)};
        out->builtin.saturates = strip(name + 8, &length, "_sat");
        out->type = named_type(parser, name + 8, length);
        if (out->type && (!out->builtin.saturates || type_is_integer(out->type)))
            out->family = FAMILY_CONVERT;
    } else if (strcmp(name, "printf") == 0) {
        *out = (struct builtin_name){FAMILY_PRINTF, {"printf", 1}};
    } else if (strncmp(name, "atom_", 5) == 0) {
        decode_table_name(parser, arena_format(parser->front->scratch, "atomic%s", name + 4), out);
    } else {
        decode_table_name(parser, name, out);
    }
}

bool builtin_exists(struct parser *parser, struct symbol *name) {
    if (!name->builtin) {
        struct builtin_name *decoded = ARENA_NEW(parser->front->scratch, struct builtin_name);
        decode(parser, name, decoded);
        name->builtin = decoded;
    }
    return name->builtin->family != FAMILY_NONE;
}
