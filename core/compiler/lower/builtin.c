/* Calls of built-in functions: finding the rule for one, and the way into the library and back. */
#include "compiler/lower/builtin.h"

#include "base/error.h"
#include "compiler/library/library.h"

enum { MAX_OPERANDS = 3, NAME_BYTES = 64 };

/* The optional operations, by the names of the library's intrinsics. */
static const struct optional {
    const char *name;
    kiln_ir_op op;
    const char *builtin; /* that it stands for where the target has it */
} optionals[] = {
    {"fma", KILN_IR_FMA, "fma"},
    {"rsqrt", KILN_IR_RSQRT, "rsqrt"},
    {"exp", KILN_IR_EXP, "exp"},
    {"exp2", KILN_IR_EXP2, "exp2"},
    {"log", KILN_IR_LOG, "log"},
    {"log2", KILN_IR_LOG2, "log2"},
    {"sin", KILN_IR_SIN, "sin"},
    {"cos", KILN_IR_COS, "cos"},
    {"pow", KILN_IR_POW, "pow"},
    {"native_div", KILN_IR_NATIVE_DIV, "native_divide"},
    {"native_sqrt", KILN_IR_NATIVE_SQRT, "native_sqrt"},
    {"native_rsqrt", KILN_IR_NATIVE_RSQRT, "native_rsqrt"},
    {"native_exp2", KILN_IR_NATIVE_EXP2, "native_exp2"},
    {"native_log2", KILN_IR_NATIVE_LOG2, "native_log2"},
    {"native_sin", KILN_IR_NATIVE_SIN, "native_sin"},
    {"native_cos", KILN_IR_NATIVE_COS, "native_cos"},
    {"fdiv_exact", KILN_IR_FDIV_EXACT, ""},
    {"fsqrt_exact", KILN_IR_FSQRT_EXACT, ""},
};

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static ir_value emit_on(struct lowering *lowering, kiln_ir_op op, const struct value *arguments,
                        uint32_t count) {
    ir_value operands[MAX_OPERANDS] = {KILN_IR_NONE, KILN_IR_NONE, KILN_IR_NONE};
    for (uint32_t i = 0; i < count && i < MAX_OPERANDS; i++)
        operands[i] = arguments[i].lanes[0];
    return ir_operate(lowering->ir, op, 0, operands[0], operands[1], operands[2]);
}

/* ---- The library ---- */

struct value lower_intrinsic(struct lowering *lowering, const struct expression *call) {
    const char *name = call->function->name;
    if (strcmp(name, "__kiln_has_f64") == 0)
        return lower_scalar(TYPE_BOOL,
                            ir_bool(lowering->ir, lowering->target->features & KILN_FEATURE_F64));
    const char *test = after_prefix(name, "__kiln_has_");
    const char *operation = test ? test : after_prefix(name, "__kiln_op_");
    for (size_t i = 0; operation && i < COUNT_OF(optionals); i++) {
        const char *suffix = after_prefix(operation, optionals[i].name);
        if (!suffix || (strcmp(suffix, "_f32") != 0 && strcmp(suffix, "_f64") != 0))
            continue;
        const kiln_ir_type type = strcmp(suffix, "_f32") == 0 ? KILN_IR_F32 : KILN_IR_F64;
        const ir_value result =
            test ? ir_bool(lowering->ir, kiln_target_has(lowering->target, optionals[i].op, type))
                 : emit_on(lowering, optionals[i].op, lower_arguments(lowering, call),
                           call->argument_count);
        return lower_scalar(call->type->kind, result);
    }
    lower_fail(lowering, "%s is not defined", name);
}

static const struct function *find_in_library(struct lowering *lowering, const char *name,
                                              const struct type *type) {
    static const char *const suffixes[] = {
        [TYPE_CHAR] = "i8",  [TYPE_UCHAR] = "u8",  [TYPE_SHORT] = "i16", [TYPE_USHORT] = "u16",
        [TYPE_INT] = "i32",  [TYPE_UINT] = "u32",  [TYPE_LONG] = "i64",  [TYPE_ULONG] = "u64",
        [TYPE_HALF] = "f16", [TYPE_FLOAT] = "f32", [TYPE_DOUBLE] = "f64"};
    char whole[NAME_BYTES];
    snprintf(whole, sizeof whole, "__kiln_%s_%s", name, suffixes[type->kind]);
    const struct function *function;
    const kiln_status status = library_find(whole, &function);
    if (status == KILN_ERROR_OUT_OF_MEMORY)
        longjmp(*lowering->arena->on_failure, status);
    if (status != KILN_OK)
        lower_fail(lowering, "%s is not supported for %s: %s", name, type->name, error_message());
    return function;
}

/* The search reads all of the library's text, so its result is kept. */
struct value lower_library(struct lowering *lowering, const char *name,
                           const struct value *arguments) {
    const struct function **function =
        lower_memo(lowering, MEMO_LIBRARY, name, arguments[0].type, sizeof(struct function *));
    if (!*function)
        *function = find_in_library(lowering, name, arguments[0].type);
    return lower_call(lowering, *function, *function, arguments, true);
}

/* The one operation that the target has for a built-in, or 0. */
static kiln_ir_op operation_for(const struct lowering *lowering, const char *name,
                                kiln_ir_type type) {
    for (size_t i = 0; i < COUNT_OF(optionals); i++)
        if (strcmp(optionals[i].builtin, name) == 0 &&
            kiln_target_has(lowering->target, optionals[i].op, type))
            return optionals[i].op;
    return 0;
}

/* Under -cl-fast-relaxed-math, these f32 functions are their native_ forms. */
static const char *relaxed(const struct lowering *lowering, const char *name, enum type_kind kind) {
    static const char *const natives[] = {"native_cos",   "native_exp",   "native_exp2",
                                          "native_exp10", "native_log",   "native_log2",
                                          "native_log10", "native_rsqrt", "native_sin"};
    if (kind != TYPE_FLOAT || lowering->frame->is_library ||
        !(lowering->build_flags & BUILD_FAST_RELAXED_MATH))
        return name;
    for (size_t i = 0; i < COUNT_OF(natives); i++)
        if (strcmp(natives[i] + strlen("native_"), name) == 0)
            return natives[i];
    return name;
}

static enum type_kind widened(enum type_kind kind) { return kind == TYPE_HALF ? TYPE_FLOAT : kind; }

/* A result pointer is last. The library writes each lane to a private number in its place. */
struct value lower_in_library(struct lowering *lowering, const struct call *call,
                              const char *name) {
    const uint32_t count = call->expression->argument_count;
    const struct value *last = &call->arguments[count - 1];
    const bool has_pointer = last->type->kind == TYPE_POINTER;
    const kiln_ir_op op = operation_for(lowering, name, lower_type(widened(call->kind)));
    struct value scalars[MAX_OPERANDS], result = {0}, second = {.type = last->type->element};
    struct memory scratch = {0};
    if (has_pointer) {
        scratch =
            lower_private(lowering, call->expression, type_of(widened(second.type->kind), 1), name);
        scalars[count - 1] = (struct value){.type = last->type, .pointer = scratch.pointer};
    }
    for (uint32_t lane = 0; lane < call->result->lanes; lane++) {
        for (uint32_t i = 0; i < count - has_pointer; i++) {
            const enum type_kind kind = call->arguments[i].type->kind;
            scalars[i] = lower_scalar(widened(kind),
                                      lower_widen(lowering, kind, call->arguments[i].lanes[lane]));
        }
        const ir_value made = op ? emit_on(lowering, op, scalars, count)
                                 : lower_library(lowering, name, scalars).lanes[0];
        result.lanes[lane] = lower_narrow(lowering, call->result->kind, made);
        if (has_pointer) {
            lower_load_lanes(lowering, &scratch, widened(second.type->kind), 1,
                             &second.lanes[lane]);
            second.lanes[lane] = lower_narrow(lowering, second.type->kind, second.lanes[lane]);
        }
    }
    if (has_pointer) {
        const struct memory memory = {.pointer = last->pointer,
                                      .alignment = second.type->alignment,
                                      .at = call->expression->at};
        lower_store(lowering, &memory, &second);
    }
    return result;
}

/* ---- Rules ---- */

static const struct builtin_rule *find_rule(const char *name) {
    static const struct builtin_rule *const tables[] = {lower_item_rules, lower_subgroup_rules,
                                                        lower_number_rules, lower_memory_rules};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct builtin_rule *rule = tables[i]; rule->name; rule++)
            if (rule->name[0] == name[0] && strcmp(rule->name, name) == 0)
                return rule;
    return NULL;
}

static struct value apply_to_lanes(struct lowering *lowering, const struct call *call,
                                   const struct builtin_rule *rule) {
    struct value result = {0};
    for (uint32_t lane = 0; lane < call->result->lanes; lane++) {
        ir_value operands[MAX_OPERANDS] = {0};
        for (uint32_t i = 0; i < call->expression->argument_count; i++)
            operands[i] = call->arguments[i].lanes[call->arguments[i].type->lanes > 1 ? lane : 0];
        result.lanes[lane] = rule->lane(lowering, call, operands);
    }
    return result;
}

struct value lower_builtin(struct lowering *lowering, const struct expression *expression) {
    const char *name = expression->builtin.name;
    const struct builtin_rule *rule = find_rule(name);
    if (!rule && after_prefix(name, "half_")) {
        name = after_prefix(name, "half_");
        rule = find_rule(name);
    }
    struct call call = {.expression = expression,
                        .result = expression->type,
                        .arguments = lower_arguments(lowering, expression),
                        .detail = rule ? rule->detail : 0};
    call.kind = expression->argument_count ? call.arguments[0].type->kind : TYPE_VOID;
    lower_enter(lowering, expression->at);
    const struct value result =
        !rule         ? lower_in_library(lowering, &call, relaxed(lowering, name, call.kind))
        : rule->whole ? rule->whole(lowering, &call)
                      : apply_to_lanes(lowering, &call, rule);
    lower_leave(lowering);
    return result;
}
