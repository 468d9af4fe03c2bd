/* Builds typed expressions, or fails with the reason. Operands may be places unless stated.
 *
 *   convert.c     nodes, values and conversions
 *   access.c      places, and assignments to them
 *   operator.c    unary, binary and conditional operators
 *   call.c        calls; builtin*.c and format.c for built-in functions */
#ifndef KILN_COMPILER_FRONT_CHECK_H
#define KILN_COMPILER_FRONT_CHECK_H

#include "compiler/front/parser.h"

#define IMAGES_REFUSAL "images and samplers are not supported; use a buffer"

/* ---- convert.c ---- */

/* a and b may be NULL. */
struct expression *check_node(struct parser *parser, enum expression_kind kind,
                              const struct type *type, struct location at,
                              const struct expression *a, const struct expression *b);
/* Accounts for one more operand in a node's depth and effects. */
void check_adopt(struct parser *parser, struct expression *node, const struct expression *operand);
/* Moves the parser's operands from `first` on into a new node. */
struct expression *check_gather(struct parser *parser, enum expression_kind kind,
                                const struct type *type, size_t first, struct location at);
/* Refuses the function if values of the type cannot exist on the device. */
void check_usable(struct parser *parser, const struct type *type, struct location at);

const struct expression *check_constant(struct parser *parser, const struct type *type,
                                        union number value, struct location at);
const struct expression *check_integer(struct parser *parser, enum type_kind kind, uint64_t value,
                                       struct location at);
bool check_is_null(const struct expression *value);

const struct expression *check_value(struct parser *parser, const struct expression *operand);
const struct expression *check_promoted(struct parser *parser, const struct expression *operand);
/* Gives a bool. */
const struct expression *check_condition(struct parser *parser, const struct expression *operand);
/* Converts or splats a value, which the caller knows to be possible. */
const struct expression *check_convert(struct parser *parser, const struct type *type,
                                       const struct expression *value);
/* Whether a value converts to the type with no cast. */
bool check_converts(const struct type *type, const struct expression *value);
const struct expression *check_assignable(struct parser *parser, const struct type *type,
                                          const struct expression *operand);
const struct expression *check_cast(struct parser *parser, const struct type *type,
                                    const struct expression *operand, struct location at);
/* Of the parser's operands from `first` on. */
const struct expression *check_vector(struct parser *parser, const struct type *type, size_t first,
                                      struct location at);

/* ---- access.c ---- */

/* `kind` is EXPRESSION_VARIABLE or EXPRESSION_LITERAL. */
const struct expression *check_variable(struct parser *parser, enum expression_kind kind,
                                        const struct variable *variable, struct location at);
const struct expression *check_address(struct parser *parser, const struct expression *operand,
                                       struct location at);
/* A place's address, as a pointer to `element`. */
const struct expression *check_pointer_to(struct parser *parser, const struct expression *place,
                                          const struct type *element, struct location at);
const struct expression *check_dereference(struct parser *parser, const struct expression *operand,
                                           struct location at);
const struct expression *check_index(struct parser *parser, const struct expression *base,
                                     const struct expression *index, struct location at);
const struct expression *check_member(struct parser *parser, const struct expression *operand,
                                      const struct symbol *name, struct location at);
const struct expression *check_assign(struct parser *parser, const struct expression *place,
                                      const struct expression *operand, struct location at);
const struct expression *check_update(struct parser *parser, enum operation operation,
                                      const struct expression *place,
                                      const struct expression *operand, struct location at);
/* ++ and --. */
const struct expression *check_step(struct parser *parser, const struct expression *place,
                                    bool goes_up, bool gives_old, struct location at);

/* ---- operator.c ---- */

const struct expression *check_unary(struct parser *parser, char symbol,
                                     const struct expression *operand, struct location at);
const struct expression *check_binary(struct parser *parser, enum operation operation,
                                      const struct expression *left, const struct expression *right,
                                      struct location at);
const struct expression *check_conditional(struct parser *parser, const struct expression *test,
                                           const struct expression *chosen,
                                           const struct expression *other, struct location at);

/* ---- Calls. Each takes the parser's operands from `first` on. ---- */

const struct expression *check_call(struct parser *parser, struct symbol *name, size_t first,
                                    struct location at);
/* Such as "(float, int)". */
const char *check_spell_operands(struct parser *parser, size_t first);
bool builtin_exists(struct parser *parser, struct symbol *name);
/* These two take values. */
const struct expression *builtin_call(struct parser *parser, const struct symbol *name,
                                      size_t first, struct location at);
void format_check(struct parser *parser, size_t first, struct location at);

static inline bool type_is_scalar(const struct type *type) {
    return type->kind == TYPE_POINTER || (type_is_number(type) && type->lanes == 1);
}

/* C's usual arithmetic conversions: kinds are in the order of their ranks. */
static inline enum type_kind type_common_kind(enum type_kind a, enum type_kind b) {
    const enum type_kind higher = a > b ? a : b;
    return higher > TYPE_INT ? higher : TYPE_INT;
}

/* Signed integers with the lanes and the width of a number. */
static inline const struct type *type_mask(const struct type *type) {
    return type_of(TYPE_CHAR + 2 * __builtin_ctz(type_lane(type)->bytes), type->lanes);
}

#endif
