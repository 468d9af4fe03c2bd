/* The types of OpenCL C. A type has no qualifiers: they belong to a variable, a member, a place, or
 * what a pointer points to. Enums are integers, size_t is `ulong`, and pointers take 8 bytes. */
#ifndef KILN_COMPILER_FRONT_TYPE_H
#define KILN_COMPILER_FRONT_TYPE_H

#include "base/arena.h"

/* A vector has the kind of its lanes. Each signed kind is followed by its unsigned one. */
enum type_kind {
    TYPE_VOID,
    TYPE_BOOL, /* one byte, 0 or 1 */
    TYPE_CHAR,
    TYPE_UCHAR,
    TYPE_SHORT,
    TYPE_USHORT,
    TYPE_INT,
    TYPE_UINT,
    TYPE_LONG,
    TYPE_ULONG,
    TYPE_HALF,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_IMAGE, /* images and samplers: only in functions with a refusal */
};

enum space { SPACE_PRIVATE, SPACE_GLOBAL, SPACE_LOCAL, SPACE_CONSTANT };

struct qualifiers {
    uint8_t space; /* enum space */
    bool is_const, is_volatile;
};

struct member {
    const char *name; /* NULL for an anonymous struct or union */
    const struct type *type;
    uint32_t offset;
    struct qualifiers qualifiers;
};

/* Numbers, structs and unions are equal when their addresses are. event_t is an `int`. */
struct type {
    enum type_kind kind;
    uint32_t lanes; /* 2, 3, 4, 8 or 16 for a vector, which rounds 3 up to 4 in `bytes`; else 1 */
    uint32_t bytes, alignment;
    const char *name;             /* NULL for pointers and arrays: see type_name */
    const struct type *element;   /* of an array, or what a pointer points to */
    struct qualifiers qualifiers; /* of what a pointer points to */
    bool is_incomplete;
    bool holds_pointer, holds_double; /* itself, or in any member or element */
    uint32_t depth;                   /* of the types within it */
    uint32_t count;                   /* of elements or members */
    const struct member *members;
};

/* For kinds up to TYPE_DOUBLE. NULL if there is no such vector. */
const struct type *type_of(enum type_kind kind, uint32_t lanes);
const struct type *type_pointer(struct arena *arena, const struct type *element,
                                struct qualifiers qualifiers);
bool type_equal(const struct type *a, const struct type *b);
/* As the source would spell it, for messages. */
const char *type_name(struct arena *arena, const struct type *type);
const char *type_space_name(enum space space);

/* These four hold for vectors too. A bool is an unsigned integer. */
static inline bool type_is_integer(const struct type *type) {
    return type->kind >= TYPE_BOOL && type->kind <= TYPE_ULONG;
}
static inline bool type_is_float(const struct type *type) {
    return type->kind >= TYPE_HALF && type->kind <= TYPE_DOUBLE;
}
static inline bool type_is_number(const struct type *type) {
    return type->kind >= TYPE_BOOL && type->kind <= TYPE_DOUBLE;
}
static inline bool type_is_signed(const struct type *type) {
    return type_is_integer(type) && type->kind % 2 == TYPE_CHAR % 2;
}

static inline bool type_is_record(const struct type *type) {
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}
/* A pointer that printf takes for a string. */
static inline bool type_is_text(const struct type *type) {
    return type->kind == TYPE_POINTER && type->qualifiers.space == SPACE_CONSTANT &&
           (type->element == type_of(TYPE_CHAR, 1) || type->element == type_of(TYPE_UCHAR, 1));
}
/* One lane of a number. */
static inline const struct type *type_lane(const struct type *type) {
    return type_of(type->kind, 1);
}

#endif
