/* Lowering: from the checked tree to the IR, one kernel and one variant at a time.
 *
 *   lowered.c     the kernel's entry and result       slots.c       the launch's scalars
 *   statement.c   control and calls                   switch.c      switches
 *   expression.c  the values of operators             place.c       what is loaded and assigned
 *   number.c      arithmetic on one lane              conversion.c  conversions of one lane
 *   storage.c     variables                           access.c      loads, stores and copies
 *   pointer.c     objects and pointers                flow.c        what pointers may point into
 *   builtin*.c    built-in functions                  print.c       printf
 *   masking.c     subgroup operations in branches     fault.c       fault records
 *
 * Every call is inlined and every vector is split into lanes. A lane of a narrow integer is an i32,
 * extended as its sign says; a half is an i32 with its bits. A failure jumps to the arena's owner.
 */
#ifndef KILN_COMPILER_LOWER_LOWER_H
#define KILN_COMPILER_LOWER_LOWER_H

#include "base/util.h"
#include "compiler/front/ast.h"
#include "compiler/ir/builder.h"

enum {
    MAX_LANES = 16,
    MAX_ACCESS_BYTES = 16, /* also the most alignment that the IR knows */
    MAX_PRIVATE_BYTES = 64 * 1024,
    MAX_OBJECT_NUMBER = UINT16_MAX, /* a pointer in memory has no room for more */
};

/* ---- Objects and pointers ---- */

/* Memory that pointers point into. It keeps its number from one round of lowering to the next. */
struct object {
    uint32_t number; /* in the IR; 0 for `nowhere`, which null and wild pointers point into */
    kiln_ir_object shape;
    uint32_t parameter; /* of a buffer */
    const char *name;
    const struct type *type; /* of a variable, or what a parameter points to */
    uint32_t note;           /* its number among the layout's, plus 1; 0 until a site needs it */
    bool has_ended;          /* it is a variable whose scope was left */
    uint8_t escaped, listed; /* a bit for each `escapes` that it was ever in, and is in now */
};

/* An immutable set, in order of number. */
struct targets {
    struct object *const *objects;
    uint32_t count;
    struct flow *source; /* that it was read from, or NULL */
};

/* The IR's pointers stay within one object. These choose among `targets` at run time. */
struct pointer {
    struct targets targets;
    ir_value number;  /* i32: the object's */
    ir_value offset;  /* i64 bytes */
    ir_value address; /* the same as a PTR, if there is one target apart from `nowhere` */
};

/* What a variable may point into. It only grows. When it grows in a loop that has already read it,
 * that code is wrong, and the kernel is lowered for another round. */
struct flow {
    struct targets targets;
    uint32_t loop_depth; /* where the variable was declared */
    uint32_t read_round;
    VECTOR(struct flow *) feeds; /* those that a loop sets from this one */
    bool is_pending;
};

/* How a pointer leaves the sight of flows: into memory, or into an integer. */
enum escape { ESCAPE_STORED, ESCAPE_CAST, ESCAPE_KINDS };

/* The objects of one space whose pointers escaped in one way. */
struct escapes {
    VECTOR(struct object *) objects;
    uint32_t read_round;
};

struct memory {
    struct pointer pointer;
    uint32_t alignment;
    bool is_volatile;
    struct location at;
};

/* ---- Values and variables ---- */

struct value {
    const struct type *type;
    union {
        ir_value lanes[MAX_LANES];
        struct pointer pointer;
        struct memory record; /* a struct or union, which is copied when it is used */
    };
};

enum storage_kind {
    STORAGE_VALUE,     /* never assigned, so it is its initial value */
    STORAGE_VARIABLES, /* `value` holds IR variables in place of values */
    STORAGE_MEMORY,    /* in `value.record` */
};

struct storage {
    enum storage_kind kind;
    struct value value;
    struct flow *flow; /* of a pointer in variables */
};

/* Something to load or assign: all of a storage, or some lanes of it. */
struct place {
    struct storage *variable; /* NULL for `memory` */
    struct memory memory;
    const struct type *whole, *type;
    uint32_t lane_count; /* 0 for all of it */
    uint8_t lanes[MAX_LANES];
    ir_value choice; /* an i64 that picks one of `lanes`, or KILN_IR_NONE */
};

/* One inlined call. */
struct frame {
    const struct function *function;
    const void *path;         /* the same for this call in every round */
    struct storage **storage; /* by variable */
    struct storage *result;
    size_t first_living; /* its own, among the lowering's */
    struct region *on_return, *on_break, *on_continue;
    bool is_library, is_outermost;
};

/* ---- The state ---- */

/* A private object, until the statement of that number. */
struct living {
    struct object *object;
    uint32_t scope_end;
};

struct lowering {
    struct arena *arena; /* for what ends with the lowering */
    struct lowered *result;
    struct kernel_layout *layout; /* the result's, and so is its arena */
    const struct function *kernel;
    const struct variant_key *key;
    const kiln_target *target;
    uint32_t build_flags;

    /* Kept over all rounds. */
    struct memo *memos;
    size_t memo_count, memo_capacity;
    VECTOR(struct object *) objects;
    struct object *nowhere, *fault_record, *print_buffer;
    uint32_t round;
    uint64_t steps;
    uintptr_t stack_end; /* of this thread; 0 until it matters */
    struct escapes escapes[ESCAPE_KINDS * (SPACE_CONSTANT + 1)];
    VECTOR(struct flow *) pending_flows;

    /* Of this round. */
    struct ir_builder *ir;
    struct frame *frame;
    struct region *region;         /* the innermost LOOP or BLOCK */
    struct assignment *assignment; /* likewise */
    struct location at;            /* in the user's source */
    uint32_t depth, loop_depth;
    VECTOR(struct living) living; /* those of the innermost scope last */
    ir_value is_active;           /* a variable, or KILN_IR_NONE until it is needed */
    bool has_loops, needs_round;
};

static inline bool lower_is_checked(const struct lowering *lowering) {
    return lowering->key->checks != KILN_CHECKS_OFF && !lowering->frame->is_library;
}

/* ---- lowered.c ---- */

/* Bracket each level of recursion, and refuse a kernel that is too deep or too large. */
void lower_enter(struct lowering *lowering, struct location at);
static inline void lower_leave(struct lowering *lowering) { lowering->depth--; }
/* The test of size alone. */
void lower_check_size(struct lowering *lowering);

#define lower_fail(lowering, ...) diagnostic_fail((lowering)->arena, (lowering)->at, __VA_ARGS__)

static inline layout_text lower_keep_string(struct lowering *lowering, const char *string) {
    return layout_add_string(lowering->layout, &lowering->result->arena, string);
}

/* ---- memo.c ---- */

enum memo_kind { MEMO_OBJECT, MEMO_FLOW, MEMO_PATH, MEMO_LIBRARY, MEMO_FILE, MEMO_TEXT };

/* The record of that kind for a pair of keys: `bytes` zeros at first, and then the same each time.
 */
void *lower_memo(struct lowering *lowering, enum memo_kind kind, const void *scope, const void *key,
                 size_t bytes);

/* ---- slots.c ---- */

/* Reads a hidden argument, which is an i32 or an i64 as the variant needs. */
ir_value lower_slot(const struct lowering *lowering, enum slot_kind kind, uint32_t index);
/* Reads a kernel's parameter that is no pointer. */
struct value lower_value_argument(struct lowering *lowering, uint32_t parameter);
/* Gives each slot that `code` reads its place in the result, and has `code` read it there. */
void lower_lay_out_slots(struct lowering *lowering, kiln_ir_instruction *code, uint32_t count);

/* ---- number.c and conversion.c ---- */

kiln_ir_type lower_type(enum type_kind kind);
static inline uint32_t lower_width(enum type_kind kind) { return 8 * type_of(kind, 1)->bytes; }
static inline bool lower_is_signed(enum type_kind kind) { return type_is_signed(type_of(kind, 1)); }
static inline bool lower_is_float(enum type_kind kind) { return type_is_float(type_of(kind, 1)); }

/* Between a lane and an integer with its bits, zero-extended. `bits` may have more above them. */
ir_value lower_to_bits(struct lowering *lowering, enum type_kind kind, ir_value lane);
ir_value lower_from_bits(struct lowering *lowering, enum type_kind kind, ir_value bits);
/* The lanes of `type` that have the bits of `value`, which is as large. */
struct value lower_bitcast(struct lowering *lowering, const struct value *value,
                           const struct type *type);
/* Between a half and an f32. Other kinds stay as they are. */
ir_value lower_widen(struct lowering *lowering, enum type_kind kind, ir_value lane);
ir_value lower_narrow(struct lowering *lowering, enum type_kind kind, ir_value number);
/* `flags` may be KILN_IR_CONTRACT. A comparison gives a bool. */
ir_value lower_operate(struct lowering *lowering, enum operation operation, enum type_kind kind,
                       ir_value a, ir_value b, uint32_t flags);
ir_value lower_extreme(struct lowering *lowering, bool largest, enum type_kind kind, ir_value a,
                       ir_value b);
/* FDIV, or FSQRT with no `b`, as accurate as the build options ask. */
ir_value lower_rounded(struct lowering *lowering, kiln_ir_op op, ir_value a, ir_value b);
/* A bool as a lane of `type`: true is -1 in a vector and 1 in a scalar. */
ir_value lower_truth(struct lowering *lowering, const struct type *type, ir_value truth);
ir_value lower_top_bit(struct lowering *lowering, ir_value lane);
/* Lane `choice` of `count`, or zero. */
ir_value lower_choose(struct lowering *lowering, const ir_value *lanes, uint32_t count,
                      ir_value choice);
ir_value lower_convert(struct lowering *lowering, enum type_kind from, enum type_kind to,
                       ir_value lane, enum rounding rounding, bool saturates);
static inline ir_value lower_cast(struct lowering *lowering, enum type_kind from, enum type_kind to,
                                  ir_value lane) {
    return lower_convert(lowering, from, to, lane, ROUNDING_DEFAULT, false);
}
static inline struct value lower_scalar(enum type_kind kind, ir_value lane) {
    return (struct value){.type = type_of(kind, 1), .lanes = {lane}};
}

/* ---- pointer.c ---- */

/* Adds an object whose accesses are checked against `shape.bytes`, which may be 0. */
struct object *lower_object(struct lowering *lowering, kiln_ir_object shape, const char *name,
                            const struct type *type);
/* Adds an object of an earlier round to this one. */
void lower_restore_object(struct lowering *lowering, const struct object *object);
struct pointer lower_pointer_to(struct lowering *lowering, struct object *object);
struct pointer lower_null(struct lowering *lowering);
/* Adds `index`, of an integer kind from int up, times `scale`. */
struct pointer lower_advance(struct lowering *lowering, struct pointer pointer, ir_value index,
                             enum type_kind kind, uint32_t scale);
struct pointer lower_skip(struct lowering *lowering, struct pointer pointer, uint32_t bytes);
/* Between a pointer and the words that memory holds for it. */
static inline const struct type *lower_pointer_words(void) { return type_of(TYPE_INT, 2); }
struct value lower_pointer_pack(struct lowering *lowering, enum space space,
                                struct pointer pointer);
struct pointer lower_pointer_unpack(struct lowering *lowering, enum space space,
                                    struct value words);
/* The i64 that casts and comparisons see, and the pointer that such a number stands for. */
ir_value lower_pointer_number(struct lowering *lowering, struct pointer pointer);
struct pointer lower_number_pointer(struct lowering *lowering, enum space space, ir_value number);
/* Replaces two pointers by longs that compare and subtract as they do. */
void lower_pointer_positions(struct lowering *lowering, struct value *a, struct value *b);

/* ---- flow.c ---- */

/* The one target apart from `nowhere`, or NULL. */
struct object *lower_only_target(struct targets targets);
void lower_flow_add(struct lowering *lowering, struct flow *flow, struct targets targets);
struct targets lower_flow_read(struct lowering *lowering, struct flow *flow);
/* Between rounds: carries what flows gained to all that they feed. */
void lower_settle_flows(struct lowering *lowering);
void lower_escape(struct lowering *lowering, enum escape how, enum space space,
                  struct targets targets);
/* What a pointer may point into that comes back that way; `nowhere` is always among them. */
struct targets lower_escaped(struct lowering *lowering, enum escape how, enum space space);
/* Starts the life of a private object, or another one. */
void lower_revive(struct lowering *lowering, struct object *object);

/* ---- access.c ---- */

/* One access of the IR, to whichever object a pointer chooses. */
struct access {
    kiln_ir_op op; /* LOAD, STORE, ATOMIC or ATOMIC_FADD */
    kiln_ir_atomic mode;
    kiln_ir_type type;
    uint32_t lanes, bytes;
    ir_value operands[4], results[4];
};
void lower_access(struct lowering *lowering, const struct memory *memory, struct access *access);

struct memory lower_memory_at(struct lowering *lowering, const struct memory *memory,
                              uint32_t offset);
/* Exactly `count` lanes, end to end. */
void lower_load_lanes(struct lowering *lowering, const struct memory *memory, enum type_kind kind,
                      uint32_t count, ir_value *out_lanes);
void lower_store_lanes(struct lowering *lowering, const struct memory *memory, enum type_kind kind,
                       uint32_t count, const ir_value *lanes);
struct value lower_load(struct lowering *lowering, const struct memory *memory,
                        const struct type *type);
void lower_store(struct lowering *lowering, const struct memory *memory, const struct value *value);
/* Writes zeros if `from` is NULL. */
void lower_copy(struct lowering *lowering, const struct memory *to, const struct memory *from,
                const struct type *type);

/* ---- storage.c ---- */

/* Room for a value that the source does not name. `key` tells it from others of this call. */
struct storage *lower_temporary(struct lowering *lowering, const void *key,
                                const struct type *type);
/* Likewise in memory; `name` is for messages. */
struct memory lower_private(struct lowering *lowering, const void *key, const struct type *type,
                            const char *name);
struct value lower_storage_get(struct lowering *lowering, struct storage *storage);
void lower_storage_set(struct lowering *lowering, struct storage *storage,
                       const struct value *value);
void lower_bind(struct lowering *lowering, const struct variable *variable,
                const struct value *value);
void lower_declare(struct lowering *lowering, const struct variable *variable);
void lower_reserve(struct lowering *lowering, const struct variable *variable);
/* Ends the lives of this call's variables whose scopes end before the statement of that number. */
void lower_end_variables(struct lowering *lowering, uint32_t statement);
struct place lower_variable(struct lowering *lowering, const struct variable *variable);

/* ---- place.c ---- */

struct place lower_place(struct lowering *lowering, const struct expression *expression);
struct value lower_place_get(struct lowering *lowering, const struct place *place);
void lower_place_set(struct lowering *lowering, const struct place *place,
                     const struct value *value);

/* ---- expression.c, statement.c and switch.c ---- */

struct value lower_expression(struct lowering *lowering, const struct expression *expression);
struct value *lower_arguments(struct lowering *lowering, const struct expression *call);
/* Stops before `end`, which may be NULL. Gives whether control can get there. */
bool lower_statements(struct lowering *lowering, const struct statement *list,
                      const struct statement *end);
/* Within the region that a `break` leaves. */
void lower_switch_arms(struct lowering *lowering, const struct statement *statement,
                       ir_value subject);
/* Inlines a call. `key` tells it from others of the calling function. */
struct value lower_call(struct lowering *lowering, const void *key, const struct function *function,
                        const struct value *arguments, bool is_library);

/* A loop of lowering's own over the i64 `index`, from `first` while it is below `limit`. */
struct counted_loop {
    ir_value variable, index;
};
struct counted_loop lower_count_from(struct lowering *lowering, ir_value first, ir_value limit);
void lower_count_by(struct lowering *lowering, struct counted_loop loop, uint64_t step);

/* ---- builtin.c and builtin_item.c ---- */

struct value lower_builtin(struct lowering *lowering, const struct expression *expression);
/* A call of a function that the library declares and does not define. */
struct value lower_intrinsic(struct lowering *lowering, const struct expression *call);
/* Inlines the library's function `name` for the kind of the first argument. */
struct value lower_library(struct lowering *lowering, const char *name,
                           const struct value *arguments);
/* An i64. */
ir_value lower_global_id(struct lowering *lowering, uint32_t axis);
/* Whether the work-item belongs to the user's grid, under VARIANT_TAIL. */
ir_value lower_in_grid(struct lowering *lowering);

/* ---- masking.c and convergence.c ---- */

static inline bool lower_needs_masks(const struct lowering *lowering) {
    return lowering->kernel->uses_subgroups && lowering->target->features & KILN_FEATURE_SUBGROUPS;
}
/* A bool that is false in the items that run a subgroup operation only for the others' sake. */
ir_value lower_is_active(struct lowering *lowering);
/* Rewrites the finished code so that all items of a subgroup reach each such operation together. */
void lower_mask_subgroups(struct lowering *lowering);
/* For each instruction, whether some items of a subgroup may reach it without the rest; for one
 * that opens a region, whether that holds anywhere in the region itself. */
const bool *lower_find_partial(struct lowering *lowering);

/* ---- fault.c ---- */

/* Notes an access, and gives the number under which its fault is reported. */
uint32_t lower_site(struct lowering *lowering, struct object *object, struct site site,
                    struct location at);
/* For passes_options, with the lowering as `context`. */
void lower_emit_fault(void *context, struct ir_builder *builder, ir_value site, ir_value offset,
                      ir_value bound);
/* Reports a fault if the driver has cut this work-item's loops short. */
void lower_loop_canary(struct lowering *lowering);

#endif
