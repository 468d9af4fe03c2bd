/* The built-in functions that lowering emits itself. The rest come from the library. */
#ifndef KILN_COMPILER_LOWER_BUILTIN_H
#define KILN_COMPILER_LOWER_BUILTIN_H

#include "compiler/lower/lower.h"

struct call {
    const struct expression *expression;
    const struct type *result;
    const struct value *arguments;
    enum type_kind kind; /* of the first argument */
    uint32_t detail;     /* from the rule */
};

/* Has one of the two functions. A table of rules ends with one that has no name. */
struct builtin_rule {
    const char *name;
    struct value (*whole)(struct lowering *lowering, const struct call *call);
    /* Gives one lane of the result from that lane of each argument. */
    ir_value (*lane)(struct lowering *lowering, const struct call *call, const ir_value *operands);
    uint32_t detail;
};

extern const struct builtin_rule lower_number_rules[], lower_memory_rules[], lower_item_rules[],
    lower_subgroup_rules[];

/* Applies the library's function of the call's name to each lane. */
struct value lower_in_library(struct lowering *lowering, const struct call *call, const char *name);
struct value lower_printf(struct lowering *lowering, const struct call *call);

/* The i32 place of the work-item in its group, with x running fastest. */
ir_value lower_linear_id(struct lowering *lowering);
static inline uint32_t lower_group_items(const struct lowering *lowering) {
    const uint32_t *size = lowering->key->group_size;
    return size[0] * size[1] * size[2];
}

#endif
