/* Prints a kernel's frame: its function, its variables and its loops over groups and waves.
 *
 * The kernel is one function with gotos. Its body runs one wave from the barrier `resume` to the
 * next, which it leaves in `stop`. What lives across a barrier is kept in `struct state`, one a
 * wave. All of it is on the stack, where the C compiler knows that no store of the kernel reaches.
 */
#include "generate.h"
#include "generator.h"

#include <kiln/kit/support.h>
#include <stdlib.h>

#define NONE KILN_IR_NONE

/* Backend threads have 8 MiB of stack. */
enum { MOST_STACK_BYTES = 4 << 20 };
enum { MANY_ACCESSES = 48, MOST_INSTRUCTIONS = 10000 };

static const char vectors_text[] = {
#include "vectors_text.inc"
};

struct note {
    uint32_t barriers_before;
    bool is_kept; /* across a barrier */
};

struct frame {
    struct generator generator;
    struct note *notes;
    uint32_t items, waves, accesses;
    bool has_barriers;
};

static bool is_source(unsigned op) { return op <= KILN_IR_GROUP_COUNT || op == KILN_IR_POINTER; }

static bool has_value(const struct generator *generator, uint32_t index) {
    const kiln_ir_instruction *instruction = &generator->code[index];
    return instruction->type != KILN_IR_VOID && instruction->op != KILN_IR_STORE &&
           instruction->op != KILN_IR_SET && generator->shapes[index].spread != SPREAD_UNKNOWN;
}

/* ---- Notes ---- */

static void note_lifetime(struct frame *frame, uint32_t value, uint32_t from, uint32_t until) {
    if (!is_source(frame->generator.code[value].op) &&
        frame->notes[until].barriers_before > frame->notes[from].barriers_before)
        frame->notes[value].is_kept = true;
}

static void take_notes(struct frame *frame) {
    const struct generator *generator = &frame->generator;
    const kiln_ir_instruction *code = generator->code;
    const kiln_kit_fact *facts = generator->facts;
    const uint32_t count = generator->kernel->instruction_count;
    for (uint32_t i = 0; i < count; i++)
        frame->notes[i + 1].barriers_before =
            frame->notes[i].barriers_before + (code[i].op == KILN_IR_BARRIER);
    frame->has_barriers = frame->notes[count].barriers_before > 0;
    memset(generator->granules, 4, generator->kernel->object_count);
    for (uint32_t i = 0; i < count; i++) {
        const unsigned op = code[i].op;
        if (op == KILN_IR_VARIABLE && facts[i].first != NONE)
            note_lifetime(frame, i, facts[i].first, facts[i].last);
        for (int k = 0; k < 4; k++) {
            const uint32_t value = code[i].operands[k];
            if (value != NONE && code[value].op != KILN_IR_VARIABLE)
                note_lifetime(frame, value, value,
                              kiln_kit_needed_until(generator->kernel, facts, value, i));
        }
        frame->accesses += kiln_kit_is_access(op);
        if (kiln_kit_is_access(op) && code[i].bytes == 8)
            generator->granules[code[i].object] = 8;
    }
}

static uint64_t stack_bytes(const struct frame *frame) {
    const struct generator *generator = &frame->generator;
    const kiln_ir_kernel *kernel = generator->kernel;
    const uint64_t waves = frame->has_barriers ? frame->waves : 1, lanes = waves * generator->lanes;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < kernel->object_count; i++)
        bytes += kernel->objects[i].bytes *
                 (kernel->objects[i].space == KILN_IR_SPACE_PRIVATE ? lanes : 1);
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        if (frame->notes[i].is_kept)
            bytes += (generator->shapes[i].spread == SPREAD_VECTOR ? lanes : waves) * 16;
    return bytes;
}

/* ---- Declarations ---- */

static void declare_value(const struct generator *generator, uint32_t index, const char *ending) {
    const struct shape shape = generator->shapes[index];
    if (shape.is_indexed)
        fprintf(generator->out, "ulong b%u%s ", index, ending);
    fprintf(generator->out, "%s%s v%u", shape.spread == SPREAD_VECTOR ? "X" : "",
            shape.is_indexed ? "uint" : type_of(generator, index), index);
    if (generator->code[index].lanes > 1)
        fprintf(generator->out, "[%u]", generator->code[index].lanes);
    fprintf(generator->out, "%s\n", ending);
}

static void declare_objects(const struct generator *generator, uint32_t space) {
    FILE *out = generator->out;
    for (uint32_t i = 0; i < generator->kernel->object_count; i++) {
        const kiln_ir_object *object = &generator->kernel->objects[i];
        if (object->space != space)
            continue;
        if (space == KILN_IR_SPACE_GLOBAL) {
            fprintf(out, "char *const o%u = bindings[%u];\n", i, i);
        } else if (space != KILN_IR_SPACE_CONSTANT) {
            fprintf(out, "ALIGNED char o%u[%u%s];\n", i, (object->bytes + 7) / 8 * 8,
                    space == KILN_IR_SPACE_PRIVATE ? " * W" : "");
        } else {
            fprintf(out, "static const ALIGNED uint o%u[] = {", i);
            for (uint32_t word = 0; word < object->bytes / 4; word++)
                fprintf(out, "%u,", ((const uint32_t *)object->data)[word]);
            fputs("};\n", out);
        }
    }
}

static void declare_state(const struct frame *frame) {
    const struct generator *generator = &frame->generator;
    const kiln_ir_kernel *kernel = generator->kernel;
    FILE *out = generator->out;
    fputs("struct state { char never_empty;\n", out);
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        if (frame->notes[i].is_kept)
            declare_value(generator, i, ";");
    declare_objects(generator, KILN_IR_SPACE_PRIVATE);
    fprintf(out, "} states[%u];\n", frame->waves);
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        if (frame->notes[i].is_kept)
            fprintf(out, "#define v%u states[wave].v%u\n#define b%u states[wave].b%u\n", i, i, i,
                    i);
    for (uint32_t i = 0; i < kernel->object_count; i++)
        if (kernel->objects[i].space == KILN_IR_SPACE_PRIVATE)
            fprintf(out, "#define o%u states[wave].o%u\n", i, i);
}

/* ---- The function ---- */

static void print_instruction(struct generator *generator, uint32_t index) {
    const unsigned op = generator->code[index].op;
    if (op >= KILN_IR_IF && op <= KILN_IR_FENCE)
        cpu_generate_control(generator, index);
    else if (kiln_kit_is_access(op))
        cpu_generate_access(generator, index);
    else if (!is_source(op))
        cpu_generate_value(generator, index);
}

/* Every lane is active at a barrier, so the masks start as they must be after any of them. */
static void print_wave(struct frame *frame) {
    struct generator *generator = &frame->generator;
    const uint32_t count = generator->kernel->instruction_count;
    FILE *out = generator->out;
    const uint32_t rest = frame->items % generator->wave_items,
                   whole = (1U << generator->wave_items) - 1;
    fprintf(out, "const uint everyone = wave < %u ? %u : %u;\nuint m = everyone, stop = 0;\n",
            frame->waves - 1, whole, rest ? (1U << rest) - 1 : whole);
    for (uint32_t i = 0; i < count; i++) {
        const unsigned op = generator->code[i].op;
        if (op == KILN_IR_IF || op == KILN_IR_LOOP || op == KILN_IR_BLOCK)
            fprintf(out, "uint entered%u = m, waiting%u = 0, again%u = 0;\n", i, i, i);
        else if (has_value(generator, i) && !frame->notes[i].is_kept)
            declare_value(generator, i, op == KILN_IR_VARIABLE ? " = {0};" : ";");
        if (is_source(op))
            cpu_generate_value(generator, i);
    }
    fputs("switch (resume) {\n", out);
    for (uint32_t i = 0; i < count; i++)
        if (generator->code[i].op == KILN_IR_BARRIER)
            fprintf(out, "case %u: goto resume%u;\n", i + 1, i + 1);
    fputs("}\n", out);
    for (uint32_t i = 0; i < count; i++)
        print_instruction(generator, i);
    fputs("ended: m = everyone;\nstopped:\n"
          "if (wave == 0) next = stop;\n"
          "if (!LIKELY(m == everyone && stop == next)) {\n"
          "*out_barrier = (stop ? stop : next) - 1; return done; }\n",
          out);
}

static void print_kernel(struct frame *frame) {
    const struct generator *generator = &frame->generator;
    FILE *out = generator->out;
    fprintf(out, "#define W %u\n#define IS_LARGE %d\n%s%.*s", generator->lanes,
            frame->accesses > MANY_ACCESSES, kiln_kit_c_plain_prelude, (int)sizeof vectors_text,
            vectors_text);
    fputs("ulong " CPU_ENTRY_NAME "(void *const *bindings, const char *restrict scalars,\n"
          "const uint *restrict groups, ulong first, ulong count, uint *out_barrier) {\n",
          out);
    declare_objects(generator, KILN_IR_SPACE_GLOBAL);
    declare_objects(generator, KILN_IR_SPACE_CONSTANT);
    declare_objects(generator, KILN_IR_SPACE_LOCAL);
    if (frame->has_barriers)
        declare_state(frame);
    else
        declare_objects(generator, KILN_IR_SPACE_PRIVATE);
    fprintf(out,
            "uint id0 = first %% groups[0], id1 = first / groups[0] %% groups[1],\n"
            "id2 = first / groups[0] / groups[1];\n"
            "for (ulong done = 0; done < count; done++) {\n"
            "uint resume = 0, next = 0;\n"
            "do {\n"
            "for (uint wave = 0; wave < %u; wave++) {\n",
            frame->waves);
    print_wave(frame);
    fputs("}\n} while ((resume = next) != 0);\n"
          "if (++id0 == groups[0]) { id0 = 0; if (++id1 == groups[1]) { id1 = 0; id2++; } }\n"
          "}\nreturn count;\n}\n",
          out);
}

static kiln_status print_if_it_fits(struct frame *frame, kiln_plugin_error *error) {
    const uint32_t wave_items = frame->generator.wave_items;
    frame->waves = (frame->items + wave_items - 1) / wave_items;
    take_notes(frame);
    cpu_find_leaks(&frame->generator);
    if (stack_bytes(frame) > MOST_STACK_BYTES)
        return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0,
                             "its arrays and variables take over %d MiB", MOST_STACK_BYTES >> 20);
    print_kernel(frame);
    return KILN_OK;
}

static bool study(struct generator *generator, uint32_t wave_items) {
    const kiln_ir_kernel *kernel = generator->kernel;
    free(generator->facts);
    free(generator->shapes);
    generator->wave_items = wave_items;
    generator->facts = kiln_kit_study_flow(kernel, cpu_varying_axes(kernel, wave_items));
    generator->shapes =
        generator->facts ? cpu_find_shapes(kernel, generator->facts, wave_items) : NULL;
    return generator->shapes != NULL;
}

kiln_status cpu_generate(const kiln_ir_kernel *kernel, uint32_t lanes, FILE *out,
                         kiln_plugin_error *error) {
    /* The code is fused already, and a target with no FMA keeps the printer from fusing more. */
    static const kiln_target without_fma;
    if (kernel->instruction_count > MOST_INSTRUCTIONS)
        return kiln_kit_fail(error, KILN_ERROR_UNSUPPORTED, 0, "it has over %d instructions",
                             MOST_INSTRUCTIONS);
    struct frame frame = {
        .notes = calloc((size_t)kernel->instruction_count + 1, sizeof *frame.notes),
        .items = kernel->group_size[0] * kernel->group_size[1] * kernel->group_size[2]};
    struct generator *generator = &frame.generator;
    *generator = (struct generator){
        .out = out,
        .kernel = kernel,
        .code = kernel->instructions,
        .lanes = lanes > 1 ? lanes : 4,
        .granules = malloc((size_t)kernel->object_count + 1),
        .leaks = calloc((size_t)kernel->instruction_count + 1, sizeof *generator->leaks),
        .printer = {out, kernel, &without_fma, KILN_KIT_C_PLAIN, cpu_print_operand, generator}};
    bool ready = frame.notes && generator->granules && generator->leaks && study(generator, lanes);
    if (ready && cpu_prefers_scalars(kernel, generator->facts, generator->shapes, lanes))
        ready = study(generator, 1);
    const kiln_status status = ready ? print_if_it_fits(&frame, error) : kiln_kit_no_memory(error);
    free(generator->facts);
    free(generator->shapes);
    free(generator->granules);
    free(generator->leaks);
    free(frame.notes);
    return status;
}
