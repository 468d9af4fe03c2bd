/* The items of a group take turns, each running until its next barrier. A value is held as its
 * bits, zero-extended, and a pointer as a host address. */
#include "machine.h"

#include <math.h>
#include <stdlib.h>

struct item {
    const kiln_ir_kernel *kernel;
    const kiln_command *command;
    uint32_t local_id[3], group_id[3];
    uint32_t next;         /* instruction */
    uint64_t (*values)[4]; /* by instruction and lane */
    char *local, *private; /* the objects of that space, in a row */
};

static int64_t to_signed(uint64_t bits, uint8_t type) {
    return type == KILN_IR_I32 ? (int32_t)bits : (int64_t)bits;
}

union real {
    uint64_t bits;
    double wide;
    float narrow;
};

static double to_real(uint64_t bits, uint8_t type) {
    const union real real = {bits};
    return type == KILN_IR_F32 ? real.narrow : real.wide;
}

/* A long double holds every 64-bit integer, so a conversion rounds once. */
static uint64_t from_real(long double value, uint8_t type) {
    union real real = {0};
    if (type == KILN_IR_F32)
        real.narrow = (float)value;
    else
        real.wide = (double)value;
    return real.bits;
}

/* `from` is the type of operand a. */
static uint64_t compute(kiln_ir_op op, uint8_t type, uint8_t from, uint64_t a, uint64_t b) {
    const int64_t i = to_signed(a, from), j = to_signed(b, from);
    const double x = to_real(a, from), y = to_real(b, from);
    const uint64_t sign = type == KILN_IR_F32 ? 1ULL << 31 : 1ULL << 63;
    switch (op) {
    case KILN_IR_ADD: return a + b;
    case KILN_IR_SUB: return a - b;
    case KILN_IR_MUL: return a * b;
    case KILN_IR_SDIV: return j == 0 || j == -1 ? -a : (uint64_t)(i / j);
    case KILN_IR_UDIV: return b ? a / b : 0;
    case KILN_IR_SREM: return j == 0 || j == -1 ? 0 : (uint64_t)(i % j);
    case KILN_IR_UREM: return b ? a % b : 0;
    case KILN_IR_AND: return a & b;
    case KILN_IR_OR: return a | b;
    case KILN_IR_XOR: return a ^ b;
    case KILN_IR_SHL: return a << b % 64;
    case KILN_IR_SSHR: return (uint64_t)(i >> b % 64);
    case KILN_IR_USHR: return a >> b % 64;
    case KILN_IR_FADD: return from_real(x + y, type);
    case KILN_IR_FSUB: return from_real(x - y, type);
    case KILN_IR_FMUL: return from_real(x * y, type);
    case KILN_IR_FDIV: return from_real(x / y, type);
    case KILN_IR_FNEG: return a ^ sign;
    case KILN_IR_FABS: return a & ~sign;
    case KILN_IR_FSQRT: return from_real(sqrt(x), type);
    case KILN_IR_EQ: return a == b;
    case KILN_IR_NE: return a != b;
    case KILN_IR_SLT: return i < j;
    case KILN_IR_SLE: return i <= j;
    case KILN_IR_ULT: return a < b;
    case KILN_IR_ULE: return a <= b;
    case KILN_IR_FEQ: return x == y;
    case KILN_IR_FNE: return x != y;
    case KILN_IR_FLT: return x < y;
    case KILN_IR_FLE: return x <= y;
    case KILN_IR_NOT: return !a;
    case KILN_IR_SEXT: return (uint64_t)i;
    case KILN_IR_STOF: return from_real(i, type);
    case KILN_IR_UTOF: return from_real(a, type);
    case KILN_IR_FTOS: return fabs(x) < 0x1p63 ? (uint64_t)(int64_t)x : 1ULL << 63;
    case KILN_IR_FTOU: return x > 0 && x < 0x1p64 ? (uint64_t)x : 0;
    case KILN_IR_FCONVERT: return from_real(x, type);
    case KILN_IR_GET:
    case KILN_IR_ZEXT:
    case KILN_IR_TRUNC:
    case KILN_IR_BITCAST: return a;
    default: return 0;
    }
}

static uint64_t exchange(const kiln_ir_instruction *at, char *address, uint64_t b, uint64_t c) {
    uint64_t old = 0;
    memcpy(&old, address, at->bytes);
    const bool less = to_signed(b, at->type) < to_signed(old, at->type);
    const uint64_t results[] = {
        [KILN_IR_ATOMIC_ADD] = old + b,
        [KILN_IR_ATOMIC_SMIN] = less ? b : old,
        [KILN_IR_ATOMIC_SMAX] = less ? old : b,
        [KILN_IR_ATOMIC_UMIN] = b < old ? b : old,
        [KILN_IR_ATOMIC_UMAX] = b < old ? old : b,
        [KILN_IR_ATOMIC_AND] = old & b,
        [KILN_IR_ATOMIC_OR] = old | b,
        [KILN_IR_ATOMIC_XOR] = old ^ b,
        [KILN_IR_ATOMIC_EXCHANGE] = b,
        [KILN_IR_ATOMIC_COMPARE_EXCHANGE] = old == b ? c : old,
    };
    memcpy(address, &results[at->mode], at->bytes);
    return old;
}

static size_t bytes_before(const kiln_ir_kernel *kernel, uint32_t object, uint32_t space) {
    size_t bytes = 0;
    for (uint32_t i = 0; i < object; i++)
        bytes += kernel->objects[i].space == space ? kernel->objects[i].bytes : 0;
    return bytes;
}

static const char *start_of(const struct item *item, uint32_t index) {
    const kiln_ir_object *object = &item->kernel->objects[index];
    if (object->space == KILN_IR_SPACE_GLOBAL)
        return address_of(item->command->launch.bindings[index]);
    if (object->space == KILN_IR_SPACE_CONSTANT)
        return object->data;
    return (object->space == KILN_IR_SPACE_LOCAL ? item->local : item->private) +
           bytes_before(item->kernel, index, object->space);
}

static void evaluate(struct item *item, uint32_t index) {
    static const uint64_t unused[4];
    const kiln_ir_instruction *all = item->kernel->instructions, *at = &all[index];
    const uint64_t *in[4];
    for (int i = 0; i < 4; i++)
        in[i] = at->operands[i] == KILN_IR_NONE ? unused : item->values[at->operands[i]];
    const uint64_t a = *in[0], b = *in[1], c = *in[2];
    char *address = (char *)(uintptr_t)(a + at->immediate);
    const bool narrow = at->type == KILN_IR_I32 || at->type == KILN_IR_F32;
    uint64_t *out = item->values[index];
    switch (at->op) {
    case KILN_IR_CONSTANT: *out = at->immediate; break;
    case KILN_IR_ARGUMENT:
        memcpy(out, (const char *)item->command->launch.scalars + at->immediate, narrow ? 4 : 8);
        break;
    case KILN_IR_LOCAL_ID: *out = item->local_id[at->immediate]; break;
    case KILN_IR_GROUP_ID: *out = item->group_id[at->immediate]; break;
    case KILN_IR_GROUP_COUNT: *out = item->command->launch.groups[at->immediate]; break;
    case KILN_IR_SET: *item->values[at->operands[0]] = b; break;
    case KILN_IR_POINTER: *out = (uintptr_t)start_of(item, at->object); break;
    case KILN_IR_OFFSET:
        *out = a + at->immediate * (at->flags & KILN_IR_UNSIGNED
                                        ? b
                                        : (uint64_t)to_signed(b, all[at->operands[1]].type));
        break;
    case KILN_IR_LOAD:
        for (int lane = 0; lane < at->lanes; lane++)
            memcpy(&out[lane], address + lane * at->bytes, at->bytes);
        break;
    case KILN_IR_STORE:
        for (int lane = 0; lane < at->lanes; lane++)
            memcpy(address + lane * at->bytes, &in[1][lane], at->bytes);
        break;
    case KILN_IR_EXTRACT: *out = in[0][at->immediate]; break;
    case KILN_IR_PACK:
        for (int lane = 0; lane < at->lanes; lane++)
            out[lane] = *in[lane];
        break;
    case KILN_IR_ATOMIC: *out = exchange(at, address, b, c); break;
    case KILN_IR_SELECT: *out = a ? b : c; break;
    default:
        if (in[0] != unused)
            *out = compute(at->op, at->type, all[at->operands[0]].type, a, b);
    }
    if (narrow)
        *out &= UINT32_MAX;
}

static int nesting(uint8_t op) {
    return (op == KILN_IR_IF || op == KILN_IR_LOOP || op == KILN_IR_BLOCK) - (op == KILN_IR_END);
}

/* The END of the region that holds the instruction after `index`, or its ELSE if that counts. */
static uint32_t region_end(const kiln_ir_instruction *all, uint32_t index, bool else_counts) {
    for (int depth = 0; depth >= 0; depth += nesting(all[index].op))
        if (all[++index].op == KILN_IR_ELSE && else_counts && depth == 0)
            break;
    return index;
}

static uint32_t region_start(const kiln_ir_instruction *all, uint32_t index) {
    for (int depth = 0; depth <= 0; depth += nesting(all[index].op))
        index--;
    return index;
}

static uint32_t loop_start(const kiln_ir_instruction *all, uint32_t index) {
    do
        index = region_start(all, index);
    while (all[index].op == KILN_IR_IF);
    return index;
}

/* Returns whether the item stopped at a barrier. */
static bool run_item(struct item *item) {
    const kiln_ir_instruction *all = item->kernel->instructions;
    for (uint32_t at = item->next; at < item->kernel->instruction_count; at++) {
        switch (all[at].op) {
        case KILN_IR_IF:
            if (!*item->values[all[at].operands[0]])
                at = region_end(all, at, true);
            break;
        case KILN_IR_ELSE: at = region_end(all, at, false); break;
        case KILN_IR_END:
            if (all[region_start(all, at)].op == KILN_IR_LOOP)
                at = region_start(all, at);
            break;
        case KILN_IR_BREAK: at = region_end(all, loop_start(all, at), false); break;
        case KILN_IR_CONTINUE: at = loop_start(all, at); break;
        case KILN_IR_RETURN: at = item->kernel->instruction_count; break;
        case KILN_IR_BARRIER: item->next = at + 1; return true;
        default: evaluate(item, at);
        }
    }
    item->next = item->kernel->instruction_count;
    return false;
}

static void split(uint64_t number, const uint32_t sizes[3], uint32_t out_id[3]) {
    for (int axis = 0; axis < 3; number /= sizes[axis++])
        out_id[axis] = number % sizes[axis];
}

static void run_groups(struct item *items, uint32_t item_count, const uint32_t groups[3]) {
    for (uint64_t group = 0; group < (uint64_t)groups[0] * groups[1] * groups[2]; group++) {
        for (uint32_t i = 0; i < item_count; i++) {
            split(group, groups, items[i].group_id);
            items[i].next = 0;
        }
        for (bool waiting = true; waiting;) {
            waiting = false;
            for (uint32_t i = 0; i < item_count; i++)
                waiting |= run_item(&items[i]);
        }
    }
}

bool machine_launch(const kiln_ir_kernel *kernel, const kiln_command *command) {
    const uint32_t count = kernel->group_size[0] * kernel->group_size[1] * kernel->group_size[2];
    const size_t private_bytes = bytes_before(kernel, kernel->object_count, KILN_IR_SPACE_PRIVATE);
    struct item *items = calloc(count, sizeof *items);
    uint64_t(*values)[4] = calloc((size_t)count * kernel->instruction_count + 1, sizeof *values);
    char *private = malloc(count * private_bytes + 1);
    char *local = malloc(bytes_before(kernel, kernel->object_count, KILN_IR_SPACE_LOCAL) + 1);
    const bool enough = items && values && private && local;
    for (uint32_t i = 0; enough && i < count; i++) {
        items[i] = (struct item){kernel, command, .values = values + i * kernel->instruction_count,
                                 .local = local, .private = private + i * private_bytes};
        split(i, kernel->group_size, items[i].local_id);
    }
    if (enough)
        run_groups(items, count, command->launch.groups);
    free(items);
    free(values);
    free(private);
    free(local);
    return enough;
}
