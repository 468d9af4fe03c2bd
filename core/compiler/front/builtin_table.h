/* The names and signatures of the built-in functions. */
#ifndef KILN_COMPILER_FRONT_BUILTIN_TABLE_H
#define KILN_COMPILER_FRONT_BUILTIN_TABLE_H

#include "compiler/front/ast.h"

enum {
    BUILTIN_SCALAR = 1U << 0,   /* T is no vector */
    BUILTIN_VECTOR = 1U << 1,   /* T is one */
    BUILTIN_UP_TO_4 = 1U << 2,  /* T has at most 4 lanes */
    BUILTIN_3_OR_4 = 1U << 3,   /* T has 3 or 4 */
    BUILTIN_GROUP = 1U << 4,    /* the caller can tell the size of its group */
    BUILTIN_COPY = 1U << 5,     /* one pointer is global and the other local */
    BUILTIN_IMAGE = 1U << 6,    /* refused, and takes any arguments */
    BUILTIN_WIDTH = 1U << 7,    /* the name may go on with T's lanes */
    BUILTIN_ROUNDING = 1U << 8, /* and then with a rounding mode */
};

/* A signature is the result, a colon, and the parameters. It depends on one generic type, T:
 *
 *   T  itself             S  one lane of it            I  as many lanes of int
 *   U  unsigned lanes as wide as T's     F  float lanes as wide     W  lanes twice as wide
 *   C  integer lanes as wide, of either sign     R  int for a scalar, else signed lanes as wide
 *   X  any number of unsigned lanes as wide      Y  as many lanes of T's kind as X has
 *   v  void    i  int    u  uint    z  size_t    h  half    f  float;  a digit gives their lanes
 *
 * Before a type, & is a pointer that is read, * one that is written, and @ one for an atomic. */
struct builtin_entry {
    const char *names; /* separated by spaces */
    const char *signature;
    uint16_t kinds; /* bit n is set if T's lanes may be of type_kind n */
    uint16_t flags;
};

enum family { FAMILY_NONE, FAMILY_TABLE, FAMILY_CONVERT, FAMILY_BITCAST, FAMILY_PRINTF };

struct builtin_name {
    enum family family;
    struct builtin builtin;
    const struct builtin_entry *entry;
    const struct type *type; /* that convert_ or as_ gives */
};

/* The entry that lists `length` bytes of `name`, or NULL. */
const struct builtin_entry *builtin_table_find(const char *name, size_t length);

#endif
