/* Prints loads, stores and atomics.
 *
 * Each has a general form, which takes the active lanes one by one. Where the addresses' shape
 * allows, a test comes first that leads to whole vectors. No form touches memory that the active
 * lanes do not name.
 *
 * In the output, `p` is the object, `at` the offset that the lanes share, `n` what each adds to it,
 * and `x[k]` element k of the data. */
#include "generator.h"

#include <inttypes.h>

struct access {
    struct generator *generator;
    FILE *out;
    const kiln_ir_instruction *instruction;
    uint32_t index, pointer;
    struct shape shape;  /* of the pointer */
    unsigned count;      /* of elements */
    const char *type;    /* in a register */
    const char *element; /* in memory */
    uint32_t space;
    bool is_load, is_volatile;
    char address[160]; /* of element k of lane l */
};

static void print_offsets(struct access *access) {
    const struct shape shape = access->shape;
    const uint32_t pointer = access->pointer;
    fprintf(access->out, "char *p = (char *)o%u; ulong at = %" PRIu64 "UL",
            access->instruction->object, access->instruction->immediate);
    if (shape.spread == SPREAD_UNIFORM || shape.is_indexed)
        fprintf(access->out, " + %c%u", shape.is_indexed ? 'b' : 'v', pointer);
    char own[80] = "0";
    const char *extend = shape.is_signed ? "int" : "uint";
    if (shape.spread == SPREAD_RAMP) {
        fprintf(access->out, "; uint n = v%u", pointer);
        snprintf(own, sizeof own, "(%s)(n + l * %uU) * %" PRIu64 "UL", extend,
                 (uint32_t)shape.stride, shape.scale);
    } else if (shape.is_indexed) {
        fprintf(access->out, "; Xuint n = v%u", pointer);
        snprintf(own, sizeof own, "(%s)at_uint(n, l) * %" PRIu64 "UL", extend, shape.scale);
    } else if (shape.spread == SPREAD_VECTOR) {
        fprintf(access->out, "; Xulong n = v%u", pointer);
        snprintf(own, sizeof own, "at_ulong(n, l)");
    }
    fputs(";\n", access->out);
    const unsigned bytes = access->instruction->bytes;
    if (access->space == KILN_IR_SPACE_PRIVATE)
        snprintf(access->address, sizeof access->address,
                 "(p + interleaved(at + %s + k * %u, l, %u))", own, bytes,
                 access->generator->granules[access->instruction->object]);
    else
        snprintf(access->address, sizeof access->address, "(p + (at + %s + k * %u))", own, bytes);
}

static void print_lane_by_lane(const struct access *access) {
    const char *qualifier = access->is_volatile ? "volatile " : "";
    if (access->is_load)
        fprintf(access->out,
                "ELEMENTS(%u) { %s t[W]; ACTIVE t[l] = *(%s%s *)%s; x[k] = read_%s(t); }\n",
                access->count, access->type, qualifier, access->element, access->address,
                access->type);
    else
        fprintf(access->out,
                "{ %s t[%u][W]; ELEMENTS(%u) write_%s(t[k], x[k]);\n"
                "ACTIVE ELEMENTS(%u) *(%s%s *)%s = t[k][l]; }\n",
                access->type, access->count, access->count, access->type, access->count, qualifier,
                access->element, access->address);
}

static bool is_quad(const struct access *access) { return access->count == 4; }

/* Moves every lane, wherever it lies. */
static void print_all_lanes(const struct access *access, const char *address) {
    if (is_quad(access))
        fprintf(access->out, "{ const int k = 0; %s_QUADS((Vfloat *)x, %s); }\n",
                access->is_load ? "READ" : "WRITE", address);
    else if (access->is_load)
        fprintf(access->out, "ELEMENTS(%u) x[k] = BUILD_%s(*(%s *)%s);\n", access->count,
                access->type, access->element, address);
    else
        fprintf(access->out, "ALL_LANES ELEMENTS(%u) *(%s *)%s = at_%s(x[k], l);\n", access->count,
                access->element, address, access->type);
}

/* Moves one whole vector at `address`. */
static void print_run(const struct access *access, const char *address) {
    fprintf(access->out, access->is_load ? "x[0] = read_%s(%s);\n" : "write_%s(%s, x[0]);\n",
            access->element, address);
}

static void print_ramp(const struct access *access) {
    FILE *out = access->out;
    const struct shape shape = access->shape;
    const unsigned bytes = access->instruction->bytes;
    const uint64_t step = (uint64_t)shape.stride * shape.scale;
    fprintf(out, "char *first = p + (at + (%s)n * %" PRIu64 "UL);\n",
            shape.is_signed ? "int" : "uint", shape.scale);
    fprintf(out, "const int steady = %d || is_steady(n, %d, %d);\nif (LIKELY(m == ALL && steady)) ",
            shape.never_wraps, shape.stride, shape.is_signed);
    if (step == bytes && access->count == 1) {
        print_run(access, "first");
        if (bytes == 4)
            fprintf(out, "else if (HAS_MASKED_MOVES && steady) %s_some(first, x, m);\n",
                    access->is_load ? "read" : "write");
    } else {
        char address[80];
        snprintf(address, sizeof address, "(first + l * %" PRIu64 "UL + k * %u)", step, bytes);
        print_all_lanes(access, address);
    }
    fputs("else ", out);
    print_lane_by_lane(access);
}

static void print_scattered(const struct access *access) {
    FILE *out = access->out;
    const struct shape shape = access->shape;
    if (shape.is_indexed && shape.scale == access->instruction->bytes && access->count == 1) {
        fprintf(out, "if (m == ALL && is_run(n, %d)) { const int k = 0, l = 0; ", shape.is_signed);
        print_run(access, access->address);
        fputs("} else ", out);
    }
    if (!access->is_load) {
        print_lane_by_lane(access);
        return;
    }
    /* An inactive lane reads what an active one does, which is quicker than skipping it. */
    const char *type = shape.is_indexed ? "uint" : "ulong";
    fprintf(out, "{ n = merge_%s(m, n, splat_%s(at_%s(n, FIRST_ACTIVE)));\n", type, type, type);
    print_all_lanes(access, access->address);
    fputs("}\n", out);
}

/* All lanes use one offset in a private object, so each element is a row of it. */
static void print_rows(const struct access *access) {
    fprintf(access->out, "ELEMENTS(%u) { const int l = 0; char *row = %s; ", access->count,
            access->address);
    if (access->is_load)
        fprintf(access->out, "x[k] = read_%s(row); }\n", access->type);
    else
        fprintf(access->out, "write_%s(row, merge_%s(m, x[k], read_%s(row))); }\n", access->type,
                access->type, access->type);
}

static void print_move(const struct access *access) {
    const bool is_private = access->space == KILN_IR_SPACE_PRIVATE;
    const unsigned spread = access->shape.spread;
    if (is_private && spread == SPREAD_UNIFORM &&
        access->instruction->bytes == access->generator->granules[access->instruction->object])
        print_rows(access);
    else if (is_private || access->is_volatile || spread == SPREAD_UNIFORM)
        print_lane_by_lane(access);
    else if (spread == SPREAD_RAMP)
        print_ramp(access);
    else
        print_scattered(access);
}

static void print_load(const struct access *access) {
    const bool is_uniform = access->generator->shapes[access->index].spread == SPREAD_UNIFORM;
    fprintf(access->out, "%s%s x[%u];\n", is_uniform ? "" : "X", access->type, access->count);
    if (is_uniform)
        fprintf(access->out, "ELEMENTS(%u) x[k] = *(%s%s *)%s;\n", access->count,
                access->is_volatile ? "volatile " : "", access->element, access->address);
    else
        print_move(access);
    if (access->count == 1)
        fprintf(access->out, "v%u = x[0];\n", access->index);
    else
        fprintf(access->out, "ELEMENTS(%u) v%u[k] = x[k];\n", access->count, access->index);
}

static void print_store(const struct access *access) {
    const uint32_t value = access->instruction->operands[1];
    if (access->shape.spread == SPREAD_UNIFORM && access->space != KILN_IR_SPACE_PRIVATE &&
        access->count == 1) {
        fprintf(access->out, "const int k = 0, l = FIRST_ACTIVE; *(%s%s *)%s = ",
                access->is_volatile ? "volatile " : "", access->element, access->address);
        cpu_print_value(access->generator, value, VIEW_LANE);
        fputs(";\n", access->out);
        return;
    }
    fprintf(access->out, access->count == 1 ? "X%s x[] = {" : "X%s *x = ", access->type);
    cpu_print_value(access->generator, value, VIEW_VECTOR);
    fputs(access->count == 1 ? "};\n" : ";\n", access->out);
    print_move(access);
}

static void print_atomic(const struct access *access) {
    static const char *const results[] = {
        [KILN_IR_ATOMIC_ADD] = "old + b[l]",
        [KILN_IR_ATOMIC_SMIN] = "($S)b[l] < ($S)old ? b[l] : old",
        [KILN_IR_ATOMIC_SMAX] = "($S)b[l] > ($S)old ? b[l] : old",
        [KILN_IR_ATOMIC_UMIN] = "b[l] < old ? b[l] : old",
        [KILN_IR_ATOMIC_UMAX] = "b[l] > old ? b[l] : old",
        [KILN_IR_ATOMIC_AND] = "old & b[l]",
        [KILN_IR_ATOMIC_OR] = "old | b[l]",
        [KILN_IR_ATOMIC_XOR] = "old ^ b[l]",
        [KILN_IR_ATOMIC_EXCHANGE] = "b[l]",
        [KILN_IR_ATOMIC_COMPARE_EXCHANGE] = "old == b[l] ? d[l] : old",
    };
    struct generator *generator = access->generator;
    const bool is_float = access->instruction->op == KILN_IR_ATOMIC_FADD;
    const unsigned mode = is_float ? KILN_IR_ATOMIC_ADD : access->instruction->mode;
    generator->view = VIEW_VECTOR;
    kiln_kit_c_pattern(&generator->printer, access->index,
                       "const int k = 0; $T b[W], d[W], t[W]; write_$T(b, $b);\n");
    if (mode == KILN_IR_ATOMIC_COMPARE_EXCHANGE)
        kiln_kit_c_pattern(&generator->printer, access->index, "write_$T(d, $c);\n");
    /* One thread runs the whole group, so local memory needs no atomic instruction. */
    fprintf(access->out, "ACTIVE t[l] = %s(%s, %s, ",
            access->space == KILN_IR_SPACE_LOCAL      ? "UPDATE"
            : mode == KILN_IR_ATOMIC_ADD && !is_float ? "FETCH_AND_ADD"
                                                      : "UPDATE_ATOMICALLY",
            access->type, access->address);
    kiln_kit_c_pattern(&generator->printer, access->index, results[mode]);
    fprintf(access->out, ");\nv%u = read_%s(t);\n", access->index, access->type);
}

void cpu_generate_access(struct generator *generator, uint32_t index) {
    const kiln_ir_instruction *instruction = &generator->code[index];
    const uint32_t space = generator->kernel->objects[instruction->object].space;
    const char *type = type_of(generator, index);
    struct access access = {.generator = generator,
                            .out = generator->out,
                            .instruction = instruction,
                            .index = index,
                            .pointer = instruction->operands[0],
                            .shape = generator->shapes[instruction->operands[0]],
                            .count = instruction->lanes > 1 ? instruction->lanes : 1,
                            .type = type,
                            .element = instruction->bytes == 1   ? "uchar"
                                       : instruction->bytes == 2 ? "ushort"
                                                                 : type,
                            .space = space,
                            .is_load = instruction->op == KILN_IR_LOAD,
                            .is_volatile = (instruction->flags & KILN_IR_VOLATILE) &&
                                           space == KILN_IR_SPACE_GLOBAL};
    fputs("{ ", access.out);
    print_offsets(&access);
    if (access.is_load)
        print_load(&access);
    else if (instruction->op == KILN_IR_STORE)
        print_store(&access);
    else
        print_atomic(&access);
    fputs("}\n", access.out);
}
