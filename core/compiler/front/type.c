/* The table of numbers and vectors, and the types that are derived from others. */
#include "compiler/front/type.h"

#define NUMBER(of, count, size, spelling)                                                          \
    {                                                                                              \
        .kind = (of), .lanes = (count), .bytes = (size), .alignment = (size), .name = (spelling),  \
        .holds_double = (of) == TYPE_DOUBLE                                                        \
    }
#define FAMILY(of, size, stem)                                                                     \
    [of] = {NUMBER(of, 1, size, #stem),           NUMBER(of, 2, 2 * (size), #stem "2"),            \
            NUMBER(of, 3, 4 * (size), #stem "3"), NUMBER(of, 4, 4 * (size), #stem "4"),            \
            NUMBER(of, 8, 8 * (size), #stem "8"), NUMBER(of, 16, 16 * (size), #stem "16")}

static const struct type numbers[TYPE_DOUBLE + 1][6] = {
    [TYPE_VOID] = {NUMBER(TYPE_VOID, 1, 1, "void")},
    [TYPE_BOOL] = {NUMBER(TYPE_BOOL, 1, 1, "bool")},
    FAMILY(TYPE_CHAR, 1, char),
    FAMILY(TYPE_UCHAR, 1, uchar),
    FAMILY(TYPE_SHORT, 2, short),
    FAMILY(TYPE_USHORT, 2, ushort),
    FAMILY(TYPE_INT, 4, int),
    FAMILY(TYPE_UINT, 4, uint),
    FAMILY(TYPE_LONG, 8, long),
    FAMILY(TYPE_ULONG, 8, ulong),
    FAMILY(TYPE_HALF, 2, half),
    FAMILY(TYPE_FLOAT, 4, float),
    FAMILY(TYPE_DOUBLE, 8, double),
};

const struct type *type_of(enum type_kind kind, uint32_t lanes) {
    for (size_t i = 0; kind <= TYPE_DOUBLE && i < 6 && numbers[kind][i].name; i++)
        if (numbers[kind][i].lanes == lanes)
            return &numbers[kind][i];
    return NULL;
}

const struct type *type_pointer(struct arena *arena, const struct type *element,
                                struct qualifiers qualifiers) {
    struct type *type = ARENA_NEW(arena, struct type);
    *type = (struct type){.kind = TYPE_POINTER,
                          .lanes = 1,
                          .bytes = 8,
                          .alignment = 8,
                          .element = element,
                          .qualifiers = qualifiers,
                          .holds_pointer = true,
                          .depth = type_is_record(element) ? 1 : element->depth + 1};
    return type;
}

bool type_equal(const struct type *a, const struct type *b) {
    for (; a != b; a = a->element, b = b->element)
        if (!a->element || a->kind != b->kind || a->count != b->count ||
            a->qualifiers.space != b->qualifiers.space)
            return false;
    return true;
}

const char *type_space_name(enum space space) {
    static const char *const names[] = {"__private", "__global", "__local", "__constant"};
    return names[space];
}

const char *type_name(struct arena *arena, const struct type *type) {
    const char *bounds = "";
    for (; type->kind == TYPE_ARRAY; type = type->element)
        bounds = arena_format(arena, "%s[%.0u]", bounds, type->count);
    if (type->kind != TYPE_POINTER)
        return *bounds ? arena_format(arena, "%.256s%s", type->name, bounds) : type->name;
    const struct qualifiers qualifiers = type->qualifiers;
    const bool names_space = qualifiers.space != SPACE_PRIVATE;
    return arena_format(
        arena, "%s%s%s%s%.256s *%s", names_space ? type_space_name(qualifiers.space) : "",
        names_space ? " " : "",
        qualifiers.is_const && qualifiers.space != SPACE_CONSTANT ? "const " : "",
        qualifiers.is_volatile ? "volatile " : "", type_name(arena, type->element), bounds);
}
