/* IR kernels as PTX, in one pass.
 *
 * Value n lives in register n of its class, and constants are written in place. The driver's JIT
 * allocates registers, schedules, unrolls and fuses; it does not widen global accesses or find
 * cheap address forms, so those are chosen here. Pointers into global memory are 64-bit addresses,
 * and all others take 32 bits. */
#include "ptx_emitter.h"

#include <inttypes.h>

#include <kiln/kit/nvidia.h>
#include <kiln/kit/support.h>

enum { CONSTANT_BANK_BYTES = 64 << 10, EARLY_START_CAPABILITY = 90 };

/* Passes text on, and counts it. */
struct counter {
    const kiln_plugin_sink *sink;
    size_t bytes;
};

static void count_bytes(void *context, const void *data, size_t bytes) {
    struct counter *counter = context;
    counter->bytes += bytes;
    counter->sink->write(counter->sink->context, data, bytes);
}

static bool is_global(const struct emitter *emitter, uint32_t object) {
    const uint32_t space = emitter->kernel->objects[object].space;
    return space == KILN_IR_SPACE_GLOBAL ||
           (space == KILN_IR_SPACE_CONSTANT && !emitter->constants_fit_bank);
}

static const char *state_space(const struct emitter *emitter, uint32_t object) {
    static const char *const names[] = {[KILN_IR_SPACE_LOCAL] = "shared",
                                        [KILN_IR_SPACE_PRIVATE] = "local",
                                        [KILN_IR_SPACE_CONSTANT] = "const"};
    return is_global(emitter, object) ? "global" : names[emitter->kernel->objects[object].space];
}

/* ---- Operands ---- */

static unsigned bits_of(const struct emitter *emitter, uint32_t index) {
    const kiln_ir_instruction *value = at(emitter, index);
    switch (value->type) {
    case KILN_IR_BOOL: return 1;
    case KILN_IR_I64:
    case KILN_IR_F64: return 64;
    case KILN_IR_PTR: return is_global(emitter, value->object) ? 64 : 32;
    default: return 32;
    }
}

static const char *register_type(unsigned bits) {
    return bits == 1 ? "pred" : bits == 32 ? "b32" : "b64";
}

void kiln_ptx_print_register(const struct emitter *emitter, uint32_t index, unsigned lane) {
    const unsigned bits = bits_of(emitter, index);
    fprintf(emitter->out, "%%%c%u",
            bits == 1    ? 'p'
            : bits == 32 ? 'r'
                         : 'd',
            index + lane * emitter->kernel->instruction_count);
}

void kiln_ptx_print_operand(const struct emitter *emitter, uint32_t index) {
    const kiln_ir_instruction *value = at(emitter, index);
    if (value->op == KILN_IR_EXTRACT)
        kiln_ptx_print_register(emitter, value->operands[0], (unsigned)value->immediate);
    else if (value->op == KILN_IR_FNEG || value->op == KILN_IR_FABS)
        kiln_ptx_print_register(emitter, index,
                                kiln_kit_is_float_arithmetic(at(emitter, emitter->index)->op));
    else if (value->op != KILN_IR_CONSTANT || value->type == KILN_IR_BOOL)
        kiln_ptx_print_register(emitter, index, 0);
    else if (value->type == KILN_IR_F32)
        fprintf(emitter->out, "0f%08" PRIX64, value->immediate);
    else if (value->type == KILN_IR_F64)
        fprintf(emitter->out, "0d%016" PRIX64, value->immediate);
    else if (value->type == KILN_IR_I32)
        fprintf(emitter->out, "%" PRId32, (int32_t)value->immediate);
    else
        fprintf(emitter->out, "0x%" PRIx64, value->immediate);
}

static bool is_hidden(const struct emitter *emitter, size_t operand) {
    const kiln_ir_instruction *user = at(emitter, emitter->index);
    return user->operands[operand] != KILN_IR_NONE &&
           kiln_kit_nvidia_must_hide(KILN_KIT_NVIDIA_PTX, emitter->kernel, user,
                                     at(emitter, user->operands[operand]));
}

/* Passes operands through a permutation that moves nothing, to the registers that `print` names. */
static void hide_operands(const struct emitter *emitter) {
    for (size_t i = 0; i < 3; i++) {
        if (!is_hidden(emitter, i))
            continue;
        const uint32_t value = at(emitter, emitter->index)->operands[i];
        const bool is_wide = bits_of(emitter, value) == 64;
        fprintf(emitter->out, is_wide ? "mov.b64 {%%t0, %%k32_%zu}, " : "mov.b32 %%k32_%zu, ", i);
        kiln_ptx_print_operand(emitter, value);
        fprintf(emitter->out, "; prmt.b32 %%k32_%zu, %%k32_%zu, 0, 0x3210; ", i, i);
        if (is_wide)
            fprintf(emitter->out, "mov.b64 %%k64_%zu, {%%t0, %%k32_%zu}; ", i, i);
    }
}

void kiln_ptx_print(const struct emitter *emitter, const char *pattern) {
    FILE *out = emitter->out;
    const uint32_t index = emitter->index;
    const kiln_ir_instruction *instruction = at(emitter, index);
    for (const char *next = pattern; *next; next++) {
        if (*next != '$') {
            putc_unlocked(*next, out);
            continue;
        }
        switch (*++next) {
        case '0': kiln_ptx_print_register(emitter, index, 0); break;
        case '1': kiln_ptx_print_register(emitter, index, 1); break;
        case 'W': fprintf(out, "%u", bits_of(emitter, index)); break;
        case 'w': fprintf(out, "%u", bits_of(emitter, instruction->operands[0])); break;
        case 'B': fputs(register_type(bits_of(emitter, index)), out); break;
        case 'R': fputs(instruction->flags & KILN_IR_CONTRACT ? "" : ".rn", out); break;
        case 'x': putc_unlocked("xyz"[instruction->immediate], out); break;
        case 'i': fprintf(out, "%" PRId64, (int64_t)instruction->immediate); break;
        case 's': fputs(state_space(emitter, instruction->object), out); break;
        default:
            if (is_hidden(emitter, *next - 'a'))
                fprintf(out, "%%k%u_%d", bits_of(emitter, instruction->operands[*next - 'a']),
                        *next - 'a');
            else
                kiln_ptx_print_operand(emitter, instruction->operands[*next - 'a']);
        }
    }
}

/* ---- Memory ---- */

static bool is_stage(const kiln_ir_kernel *kernel, uint32_t object) {
    return object < kernel->object_count && kernel->objects[object].flags & KILN_IR_OBJECT_STAGE;
}

/* The stage comes first, for the sake of its alignment. */
static uint32_t shared_bytes_before(const kiln_ir_kernel *kernel, uint32_t object) {
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < kernel->object_count && !is_stage(kernel, object); i++)
        if (kernel->objects[i].space == KILN_IR_SPACE_LOCAL && (i < object || is_stage(kernel, i)))
            bytes += (kernel->objects[i].bytes + 15) & ~15U;
    return bytes;
}

static void emit_pointer(const struct emitter *emitter) {
    const kiln_ir_kernel *kernel = emitter->kernel;
    const uint32_t object = at(emitter, emitter->index)->object;
    if (object < kernel->binding_count) {
        kiln_ptx_print(emitter, "ld.param.u64 $0, ");
        fprintf(emitter->out, "[arguments+%u];", 8 * object);
    } else if (kernel->objects[object].space == KILN_IR_SPACE_LOCAL && emitter->shared_is_dynamic) {
        kiln_ptx_print(emitter, "mov.u32 %t0, dynamic_shared; add.s32 $0, %t0, ");
        fprintf(emitter->out, "%u;", shared_bytes_before(kernel, object));
    } else {
        kiln_ptx_print(emitter, "mov.u$W $0, ");
        fprintf(emitter->out, "object%u_%s;", object, kernel->name);
    }
}

static const char *offset_pattern(const struct emitter *emitter) {
    const kiln_ir_instruction *offset = at(emitter, emitter->index);
    const bool index_is_wide = bits_of(emitter, offset->operands[1]) == 64;
    if (index_is_wide == is_global(emitter, offset->object))
        return offset->immediate == 1 ? "add.s$W $0, $a, $b;" : "mad.lo.s$W $0, $b, $i, $a;";
    if (index_is_wide)
        return "cvt.u32.u64 %t0, $b; mad.lo.s32 $0, %t0, $i, $a;";
    /* The JIT makes one instruction of this pair, and two or more of mad.wide. */
    return offset->flags & KILN_IR_UNSIGNED ? "mul.wide.u32 %u0, $b, $i; add.s64 $0, $a, %u0;"
                                            : "mul.wide.s32 %u0, $b, $i; add.s64 $0, $a, %u0;";
}

static void print_lanes(const struct emitter *emitter, unsigned first, unsigned count) {
    const kiln_ir_instruction *access = at(emitter, emitter->index);
    fputs(count > 1 ? "{" : "", emitter->out);
    for (unsigned lane = first; lane < first + count; lane++) {
        fputs(lane > first ? ", " : "", emitter->out);
        if (access->op == KILN_IR_LOAD)
            kiln_ptx_print_register(emitter, emitter->index, lane);
        else if (access->lanes == 1)
            kiln_ptx_print_operand(emitter, access->operands[1]);
        else
            kiln_ptx_print_operand(emitter, at(emitter, access->operands[1])->operands[lane]);
    }
    fputs(count > 1 ? "}" : "", emitter->out);
}

/* The JIT moves read-only loads up past anything, a wait for the previous kernel too. So a kernel
 * starts early only if it loses nothing without them: no such load has a store or a barrier to
 * pass. */
static bool needs_read_only_loads(const kiln_ir_kernel *kernel) {
    bool has_obstacle = false;
    uint32_t loop_depth = 0; /* regions open since the outermost loop's start */
    bool loop_has_load = false;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const kiln_ir_instruction *instruction = &kernel->instructions[i];
        const unsigned op = instruction->op;
        if (op == KILN_IR_LOOP || (loop_depth && kiln_op_is(op, KILN_OP_OPENS)))
            loop_depth++;
        loop_depth -= loop_depth && op == KILN_IR_END;
        const bool has_load =
            op == KILN_IR_LOAD && kiln_kit_is_read_only(&kernel->objects[instruction->object]);
        loop_has_load = loop_depth && (loop_has_load || has_load);
        has_obstacle |= kiln_op_is(op, KILN_OP_WRITES) || op == KILN_IR_BARRIER;
        if (has_obstacle && (has_load || loop_has_load))
            return true;
    }
    return false;
}

static const char *access_opcode(const struct emitter *emitter) {
    const kiln_ir_instruction *access = at(emitter, emitter->index);
    const kiln_ir_object *object = &emitter->kernel->objects[access->object];
    const bool is_visible =
        object->space == KILN_IR_SPACE_GLOBAL || object->space == KILN_IR_SPACE_LOCAL;
    const bool is_volatile = is_visible && access->flags & KILN_IR_VOLATILE;
    if (access->op == KILN_IR_STORE)
        return is_volatile ? "st.volatile.$s" : "st.$s";
    if (is_volatile)
        return "ld.volatile.$s";
    const bool never_changes = object->space == KILN_IR_SPACE_CONSTANT ||
                               (kiln_kit_is_read_only(object) && !emitter->notes->starts_early);
    return never_changes && is_global(emitter, access->object) ? "ld.global.nc" : "ld.$s";
}

/* A load or a store, in pieces as wide as its alignment allows. */
static void emit_access(const struct emitter *emitter) {
    FILE *out = emitter->out;
    const kiln_ir_instruction *access = at(emitter, emitter->index);
    const unsigned aligned_lanes = access->alignment / access->bytes;
    const unsigned step = aligned_lanes < access->lanes ? aligned_lanes : access->lanes;
    const bool is_float = access->type == KILN_IR_F32 || access->type == KILN_IR_F64;
    for (unsigned first = 0; first < access->lanes; first += step) {
        kiln_ptx_print(emitter, access_opcode(emitter));
        if (step > 1)
            fprintf(out, ".v%u", step);
        fprintf(out, ".%c%u ", is_float ? 'f' : 'u', 8 * access->bytes);
        if (access->op == KILN_IR_LOAD) {
            print_lanes(emitter, first, step);
            fputs(", ", out);
        }
        kiln_ptx_print(emitter, "[$a+");
        fprintf(out, "%" PRId64 "]", (int64_t)access->immediate + first * access->bytes);
        if (access->op == KILN_IR_STORE) {
            fputs(", ", out);
            print_lanes(emitter, first, step);
        }
        fputs(first + step < access->lanes ? "; " : ";", out);
    }
}

static void emit_atomic(const struct emitter *emitter) {
    static const char *const names[] = {
        [KILN_IR_ATOMIC_ADD] = "add.u",       [KILN_IR_ATOMIC_SMIN] = "min.s",
        [KILN_IR_ATOMIC_SMAX] = "max.s",      [KILN_IR_ATOMIC_UMIN] = "min.u",
        [KILN_IR_ATOMIC_UMAX] = "max.u",      [KILN_IR_ATOMIC_AND] = "and.b",
        [KILN_IR_ATOMIC_OR] = "or.b",         [KILN_IR_ATOMIC_XOR] = "xor.b",
        [KILN_IR_ATOMIC_EXCHANGE] = "exch.b", [KILN_IR_ATOMIC_COMPARE_EXCHANGE] = "cas.b",
    };
    const kiln_ir_instruction *atomic = at(emitter, emitter->index);
    const bool is_float = atomic->op == KILN_IR_ATOMIC_FADD;
    const bool compares = !is_float && atomic->mode == KILN_IR_ATOMIC_COMPARE_EXCHANGE;
    kiln_ptx_print(emitter, "atom.$s.");
    fputs(is_float ? "add.f" : names[atomic->mode], emitter->out);
    kiln_ptx_print(emitter, compares ? "$W $0, [$a+$i], $b, $c;" : "$W $0, [$a+$i], $b;");
}

/* ---- Instructions ---- */

static void emit_line(const struct emitter *emitter) {
    const uint32_t line = at(emitter, emitter->index)->line;
    if (emitter->notes->has_lines && line)
        fprintf(emitter->out, "\t.loc %zu %u 0\n",
                emitter->first_file + emitter->kernel->path_numbers[emitter->index], line);
}

/* Emits what neither opens nor closes a region. Returns false for an unknown operation. */
static bool emit_instruction(const struct emitter *emitter, uint32_t innermost_loop) {
    FILE *out = emitter->out;
    const kiln_ir_instruction *instruction = at(emitter, emitter->index);
    const unsigned op = instruction->op;
    if (op == KILN_IR_VARIABLE || op == KILN_IR_EXTRACT || op == KILN_IR_PACK ||
        (op == KILN_IR_CONSTANT && instruction->type != KILN_IR_BOOL))
        return true;
    const bool is_in_registers =
        (op == KILN_IR_POINTER || kiln_op_is(op, KILN_OP_ACCESS)) &&
        emitter->kernel->objects[instruction->object].flags & KILN_IR_OBJECT_REGISTERS;
    if (is_in_registers && op == KILN_IR_POINTER)
        return true;
    emit_line(emitter);
    fputs("\t", out);
    hide_operands(emitter);
    if (is_in_registers || kiln_op_is(op, KILN_OP_MATRIX)) {
        kiln_ptx_emit_matrix(emitter);
        fputs("\n", out);
        return true;
    }
    switch (op) {
    case KILN_IR_CONSTANT: kiln_ptx_print(emitter, "mov.pred $0, $i;"); break;
    case KILN_IR_ARGUMENT:
        kiln_ptx_print(emitter, "ld.param.$B $0, ");
        fprintf(out, "[arguments+%" PRIu64 "];",
                8 * emitter->kernel->binding_count + instruction->immediate);
        break;
    case KILN_IR_SET:
        fprintf(out, "mov.%s ", register_type(bits_of(emitter, instruction->operands[0])));
        kiln_ptx_print(emitter, "$a, $b;");
        break;
    case KILN_IR_BREAK: fprintf(out, "bra end%u;", innermost_loop); break;
    case KILN_IR_CONTINUE: fprintf(out, "bra next%u;", innermost_loop); break;
    case KILN_IR_POINTER: emit_pointer(emitter); break;
    case KILN_IR_OFFSET: kiln_ptx_print(emitter, offset_pattern(emitter)); break;
    case KILN_IR_LOAD:
    case KILN_IR_STORE: emit_access(emitter); break;
    case KILN_IR_ATOMIC:
    case KILN_IR_ATOMIC_FADD: emit_atomic(emitter); break;

    default:
        if (!kiln_ptx_pattern(instruction))
            return false;
        kiln_ptx_print(emitter, kiln_ptx_pattern(instruction));
    }
    fputs("\n", out);
    return true;
}

static bool emit_sequence(struct emitter *emitter, uint32_t innermost_loop);

/* Whether `if (...) break` starts at `index`. */
static bool is_exit_test(const struct emitter *emitter, uint32_t index) {
    return at(emitter, index)->op == KILN_IR_IF && at(emitter, index + 1)->op == KILN_IR_BREAK &&
           at(emitter, index + 2)->op == KILN_IR_END;
}

/* The constant that the condition tests a value for, or KILN_IR_NONE. */
static uint32_t bound_of(const struct emitter *emitter, uint32_t condition) {
    const kiln_ir_instruction *test = at(emitter, condition);
    return test->op == KILN_IR_EQ && at(emitter, test->operands[1])->op == KILN_IR_CONSTANT
               ? test->operands[1]
               : KILN_IR_NONE;
}

/* An exit test needs `setp.ne`, which must not see a constant: see the pattern for KILN_IR_NE. So
 * the constant is hidden in its own register, before any loop, or the JIT would not unroll. */
static void hide_bounds(struct emitter emitter) {
    for (uint32_t i = 0; i < emitter.kernel->instruction_count; i++) {
        if (!is_exit_test(&emitter, i))
            continue;
        emitter.index = bound_of(&emitter, at(&emitter, i)->operands[0]);
        if (emitter.index == KILN_IR_NONE)
            continue;
        const uint64_t bound = at(&emitter, emitter.index)->immediate;
        fprintf(emitter.out, "\tprmt.b32 %%t0, %" PRIu32 ", 0, 0x3210; mov.b32 %%t1, %" PRIu32 "; ",
                (uint32_t)bound, (uint32_t)(bound >> 32));
        kiln_ptx_print(&emitter, bits_of(&emitter, emitter.index) == 64
                                     ? "mov.b64 $0, {%t0, %t1};\n"
                                     : "mov.b32 $0, %t0;\n");
    }
}

/* Jumps to the label unless the condition holds. The JIT counts the rounds of a loop only if it
 * goes back on a comparison that is true, so comparisons are made anew, the other way round. */
static void emit_jump_unless(struct emitter emitter, uint32_t condition, const char *label,
                             uint32_t number) {
    static const char *const opposites[KILN_IR_OP_LIMIT] = {
        [KILN_IR_EQ] = "\tsetp.ne.s$w %q0, $a, $b; @%q0",
        [KILN_IR_NE] = "\tsetp.eq.s$w %q0, $a, $b; @%q0",
        [KILN_IR_SLT] = "\tsetp.le.s$w %q0, $b, $a; @%q0",
        [KILN_IR_SLE] = "\tsetp.lt.s$w %q0, $b, $a; @%q0",
        [KILN_IR_ULT] = "\tsetp.le.u$w %q0, $b, $a; @%q0",
        [KILN_IR_ULE] = "\tsetp.lt.u$w %q0, $b, $a; @%q0",
        [KILN_IR_NOT] = "\t@$a",
    };
    const char *opposite = opposites[at(&emitter, condition)->op];
    emitter.index = condition;
    if (opposite)
        hide_operands(&emitter);
    if (bound_of(&emitter, condition) == KILN_IR_NONE) {
        kiln_ptx_print(&emitter, opposite ? opposite : "\t@!$0");
    } else {
        kiln_ptx_print(&emitter, "\tsetp.ne.s$w %q0, $a, ");
        kiln_ptx_print_register(&emitter, bound_of(&emitter, condition), 0);
        fputs("; @%q0", emitter.out);
    }
    fprintf(emitter.out, " bra %s%u;\n", label, number);
}

/* Reading an id is slow. Where only the report of a fault needs one, reading it again there leaves
 * the first reading dead. */
static void emit_ids_again(struct emitter emitter) {
    for (emitter.index = 0; kiln_op_is(at(&emitter, emitter.index)->op, KILN_OP_SOURCE);
         emitter.index++)
        if (at(&emitter, emitter.index)->op == KILN_IR_LOCAL_ID ||
            at(&emitter, emitter.index)->op == KILN_IR_GROUP_ID)
            emit_instruction(&emitter, KILN_IR_NONE);
}

static bool emit_if(struct emitter *emitter, uint32_t innermost_loop) {
    FILE *out = emitter->out;
    const uint32_t label = emitter->index;
    emit_line(emitter);
    if (is_exit_test(emitter, label)) {
        emit_jump_unless(*emitter, at(emitter, label)->operands[0], "else", label);
    } else {
        kiln_ptx_print(emitter, "\t@!$a ");
        fprintf(out, "bra else%u;\n", label);
    }
    if (at(emitter, label)->flags & KILN_IR_REPORTS)
        emit_ids_again(*emitter);
    emitter->index++;
    if (!emit_sequence(emitter, innermost_loop))
        return false;
    if (at(emitter, emitter->index)->op == KILN_IR_END) {
        fprintf(out, "else%u:\n", label);
        return true;
    }
    fprintf(out, "\tbra end%u;\nelse%u:\n", label, label);
    emitter->index++;
    const bool is_known = emit_sequence(emitter, innermost_loop);
    fprintf(out, "end%u:\n", label);
    return is_known;
}

static uint32_t after_gets(const struct emitter *emitter, uint32_t loop) {
    uint32_t index = loop + 1;
    while (at(emitter, index)->op == KILN_IR_GET)
        index++;
    return index;
}

/* The exit test that a loop starts with, after a short run of plain instructions, or 0. */
static uint32_t leading_test(const struct emitter *emitter, uint32_t loop) {
    enum { LONGEST_RUN = 32 };
    for (uint32_t i = after_gets(emitter, loop), end = i + LONGEST_RUN; i < end; i++)
        if (kiln_op_is(at(emitter, i)->op, KILN_OP_CONTROL) || at(emitter, i)->op == KILN_IR_SET ||
            kiln_op_is(at(emitter, i)->op, KILN_OP_MATRIX) ||
            at(emitter, i)->op == KILN_IR_BARRIER || at(emitter, i)->op == KILN_IR_FENCE)
            return is_exit_test(emitter, i) ? i : 0;
    return 0;
}

/* Emits the instructions between a loop's start and its leading test, and that test. */
static bool emit_loop_head(struct emitter emitter, uint32_t loop, uint32_t test) {
    for (emitter.index = loop + 1; emitter.index < test; emitter.index++)
        if (!emit_instruction(&emitter, loop))
            return false;
    emit_jump_unless(emitter, at(&emitter, test)->operands[0], "loop", loop);
    return true;
}

/* A LOOP or a BLOCK. The JIT unrolls only loops that test at their end, so a leading test is
 * emitted twice: before the loop, and as its one way back. */
static bool emit_loop(struct emitter *emitter) {
    FILE *out = emitter->out;
    const uint32_t label = emitter->index;
    const kiln_ir_instruction *opener = at(emitter, label);
    const bool repeats = opener->op == KILN_IR_LOOP;
    const uint32_t test = repeats ? leading_test(emitter, label) : 0;
    if (test && !emit_loop_head(*emitter, label, test))
        return false;
    if (test)
        fprintf(out, "\tbra end%u;\n", label);
    if (repeats)
        fprintf(out, "loop%u:\n%s", label,
                opener->immediate == 1 ? "\t.pragma \"nounroll\";\n" : "");
    /* Read again, so that only the variables go round the loop, and not their copies too. */
    const uint32_t gets_end = test ? after_gets(emitter, label) : 0;
    for (emitter->index = label + 1; emitter->index < gets_end; emitter->index++)
        emit_instruction(emitter, label);
    emitter->index = test ? test + 3 : label + 1;
    if (!emit_sequence(emitter, label))
        return false;
    if (repeats)
        fprintf(out, "next%u:\n", label);
    if (test)
        emit_loop_head(*emitter, label, test);
    else if (repeats)
        fprintf(out, "\tbra loop%u;\n", label);
    fprintf(out, "end%u:\n", label);
    return true;
}

/* Emits up to the next ELSE or END of the region in hand, or to the kernel's end. */
static bool emit_sequence(struct emitter *emitter, uint32_t innermost_loop) {
    for (; emitter->index < emitter->kernel->instruction_count; emitter->index++) {
        bool is_known = false;
        switch (at(emitter, emitter->index)->op) {
        case KILN_IR_ELSE:
        case KILN_IR_END: return true;
        case KILN_IR_IF: is_known = emit_if(emitter, innermost_loop); break;
        case KILN_IR_LOOP:
        case KILN_IR_BLOCK: is_known = emit_loop(emitter); break;
        default: is_known = emit_instruction(emitter, innermost_loop);
        }
        if (!is_known)
            return false;
    }
    return true;
}

/* ---- Kernels ---- */

static void declare_objects(const struct emitter *emitter, kiln_ir_space space) {
    FILE *out = emitter->out;
    const kiln_ir_kernel *kernel = emitter->kernel;
    for (uint32_t i = 0; i < kernel->object_count; i++) {
        const kiln_ir_object *object = &kernel->objects[i];
        if (object->space != space || object->flags & KILN_IR_OBJECT_REGISTERS)
            continue;
        /* The largest alignment lets the JIT merge neighbouring accesses. */
        fprintf(out, ".%s .align %u .b32 object%u_%s[%u]", state_space(emitter, i),
                is_stage(kernel, i) ? KILN_IR_STAGE_ALIGNMENT : 16, i, kernel->name,
                object->bytes / 4);
        if (space == KILN_IR_SPACE_CONSTANT) {
            for (uint32_t offset = 0; offset < object->bytes; offset += 4) {
                uint32_t word;
                memcpy(&word, (const char *)object->data + offset, sizeof word);
                fprintf(out, "%s%s%u", offset ? "," : " = {", offset % 32 ? " " : "\n\t", word);
            }
            fputs("}", out);
        }
        fputs(";\n", out);
    }
}

static kiln_status emit_kernel(struct emitter *emitter, kiln_plugin_error *error) {
    FILE *out = emitter->out;
    const kiln_ir_kernel *kernel = emitter->kernel;
    fputs("\n", out);
    for (size_t i = 0; i < kiln_ir_path_count(kernel); i++) {
        fprintf(out, ".file %zu ", emitter->first_file + i);
        kiln_kit_print_path(out, kernel->paths[i], false);
        fputs("\n", out);
    }
    declare_objects(emitter, KILN_IR_SPACE_CONSTANT);
    fprintf(out, ".visible .entry %s(.param .align 8 .b8 arguments[%zu]", kernel->name,
            ptx_argument_bytes(kernel->binding_count, kernel->scalar_bytes));
    kiln_ptx_find_maps(emitter);
    if (emitter->notes->map_count)
        fprintf(out, ", .param .align 64 .b8 maps[%u]", PTX_MAP_BYTES * emitter->notes->map_count);
    fprintf(out, ")\n.reqntid %u, %u, %u\n", kernel->group_size[0], kernel->group_size[1],
            kernel->group_size[2]);
    fflush(out);
    emitter->notes->body = emitter->written->bytes;
    const uint32_t values = kernel->instruction_count + 1;
    fprintf(
        out,
        "{\n.reg .pred %%p<%u>, %%q<2>;\n.reg .b16 %%h<1>;\n.reg .b32 %%r<%u>, %%t<4>, %%k32_<3>;\n"
        ".reg .b64 %%d<%u>, %%u<1>, %%k64_<3>;\n",
        values, 4 * values, 2 * values);
    if (!emitter->shared_is_dynamic)
        declare_objects(emitter, KILN_IR_SPACE_LOCAL);
    declare_objects(emitter, KILN_IR_SPACE_PRIVATE);
    kiln_ptx_declare_matrices(emitter);
    /* In this order at most one kernel waits, and holds resources, at a time. Each group's signal
     * costs about as much as starting it, so only the first groups give one. A branch, unlike a
     * predicate, keeps the driver from moving slow parameter reads between the wait and the signal.
     */
    if (emitter->notes->starts_early)
        fputs(
            "\tmov.u32 %t0, %ctaid.x; mov.u32 %t1, %ctaid.y; mov.u32 %t2, %ctaid.z;\n"
            "\tadd.u32 %t1, %t1, %t2; mad.lo.u32 %t0, %t1, 256, %t0; setp.ge.u32 %q0, %t0, 1024;\n"
            "\t@%q0 bra.uni $late;\n"
            "\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;\n\tbra.uni $begin;\n"
            "$late:\n\tgriddepcontrol.wait;\n$begin:\n",
            out);
    hide_bounds(*emitter);
    if (!emit_sequence(emitter, KILN_IR_NONE))
        return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0,
                             "%s has IR operation %u, which has no form in PTX", kernel->name,
                             at(emitter, emitter->index)->op);
    fputs("\tret;\n}\n", out);
    kiln_ptx_write_notes(emitter->notes, out);
    return KILN_OK;
}

static bool constants_fit_bank(const kiln_ir_kernel *const *kernels, size_t count) {
    uint64_t bytes = 0;
    for (size_t k = 0; k < count; k++)
        for (uint32_t i = 0; i < kernels[k]->object_count; i++)
            if (kernels[k]->objects[i].space == KILN_IR_SPACE_CONSTANT)
                bytes += kernels[k]->objects[i].bytes + 15ULL;
    return bytes <= CONSTANT_BANK_BYTES;
}

kiln_status kiln_ptx_translate(const kiln_target *target, const kiln_ir_kernel *const *kernels,
                               size_t count, const kiln_plugin_sink *sink,
                               kiln_plugin_error *error) {
    struct counter written = {sink};
    const kiln_plugin_sink counting = {count_bytes, &written};
    FILE *out = kiln_kit_open_sink(&counting);
    if (!out)
        return kiln_kit_no_memory(error);
    unsigned version = (unsigned)target->options[PTX_OPTION_VERSION];
    bool is_for_one_chip = false, has_stage = false;
    for (size_t i = 0; i < count; i++) {
        kiln_ptx_matrix_needs(kernels[i], &version, &is_for_one_chip);
        for (uint32_t object = 0; object < kernels[i]->object_count; object++)
            has_stage |= is_stage(kernels[i], object);
    }
    fprintf(out,
            ".version %u.%u\n.target sm_%u%s\n.address_size 64\n"
            ".extern .shared .align %u .b8 dynamic_shared[];\n",
            version / 10, version % 10, (unsigned)target->options[PTX_OPTION_CAPABILITY],
            is_for_one_chip ? "a" : "", has_stage ? KILN_IR_STAGE_ALIGNMENT : 16);
    const bool fit = constants_fit_bank(kernels, count);
    kiln_status status = KILN_OK;
    for (size_t i = 0, files = 1; i < count && status == KILN_OK; i++) {
        const uint32_t shared_bytes = shared_bytes_before(kernels[i], kernels[i]->object_count);
        struct ptx_notes notes = {.has_lines = kiln_ir_path_count(kernels[i]) > 0};
        struct emitter emitter = {.out = out,
                                  .notes = &notes,
                                  .written = &written,
                                  .constants_fit_bank = fit,
                                  .kernel = kernels[i],
                                  .first_file = files,
                                  .shared_is_dynamic = shared_bytes > PTX_STATIC_SHARED_BYTES};
        notes.starts_early = target->options[PTX_OPTION_CAPABILITY] >= EARLY_START_CAPABILITY &&
                             !needs_read_only_loads(kernels[i]);
        status = emit_kernel(&emitter, error);
        files += kiln_ir_path_count(kernels[i]);
    }
    fclose(out);
    return status;
}
