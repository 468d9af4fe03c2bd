/* Unrolls loops whose number of rounds is constant: those that ask for it, those that index a small
 * private array, which can then live in registers, and those that are short anyway. */
#include "compiler/passes/pass.h"

/* Sizes are weighted: index arithmetic, most of which folds away, counts for less. */
enum {
    LIGHT_WEIGHT = 1,
    HEAVY_WEIGHT = 3,
    MAX_SHORT_SIZE = 640,
    MAX_SHORT_ROUNDS = 32,
    MAX_ARRAY_SIZE = 12000,
    MAX_ASKED_SIZE = 60000,
    MAX_KERNEL_SIZE = 200000,
    MAX_ROUNDS = 1024,
};

struct plan {
    uint32_t copies; /* of the body, in a loop that stays; or 0 */
    uint32_t rounds; /* of a loop that goes; or NONE */
};

struct unroller {
    struct pass *pass;
    const struct loop_note *loops;
    struct plan *plans;
    uint32_t *follows; /* for a value: the last loop found to change it */
    uint64_t kernel_size;
};

/* One variable of a loop, as it is in some round. */
struct simulation {
    const struct unroller *unroller;
    uint32_t loop;
    ir_value get;
    uint64_t bits;
};

static bool evaluate(struct simulation *simulation, ir_value value, unsigned steps, uint64_t *out) {
    const struct pass *pass = simulation->unroller->pass;
    const struct loop_note *note = &simulation->unroller->loops[value];
    const kiln_ir_instruction *instruction = &pass->code[value];
    if (simulation->get == NONE && note->first != NONE && note->next != NONE &&
        pass->places[value].loop == simulation->loop &&
        ir_is_constant(pass->from, note->first, &simulation->bits))
        simulation->get = value;
    if (value == simulation->get) {
        *out = simulation->bits;
        return true;
    }
    if (steps == 0 || !ir_has_trait(instruction, IR_PURE))
        return ir_is_constant(pass->from, value, out);
    uint64_t operands[3] = {0};
    for (uint32_t n = 0; n < ir_operand_count(instruction); n++)
        if (!evaluate(simulation, instruction->operands[n], steps - 1, &operands[n]))
            return false;
    return ir_evaluate(instruction, pass_operand(pass, value, 0)->type, operands, out);
}

/* How often control passes the loop's exit, or NONE. */
static uint32_t count_rounds(struct simulation *simulation) {
    const struct loop_note *loops = simulation->unroller->loops;
    const uint32_t exit = loops[simulation->loop].exit;
    for (uint32_t rounds = 0; exit != NONE && rounds <= MAX_ROUNDS; rounds++) {
        uint64_t bits = 0;
        if (!evaluate(simulation, simulation->unroller->pass->code[exit].operands[0], 5, &bits))
            break;
        if (bits)
            return rounds;
        if (simulation->get == NONE || !evaluate(simulation, loops[simulation->get].next, 4, &bits))
            break;
        simulation->bits = bits;
    }
    return NONE;
}

static bool indexes_array(struct unroller *unroller, uint32_t loop) {
    const struct pass *pass = unroller->pass;
    for (uint32_t i = loop + 1; i < pass->places[loop].end; i++) {
        const kiln_ir_instruction *instruction = &pass->code[i];
        if (ir_has_trait(instruction, IR_ACCESS)) {
            const kiln_ir_object *object = &pass->objects[instruction->object];
            if (object->space == KILN_IR_SPACE_PRIVATE && object->bytes <= MAX_SPLIT_BYTES &&
                unroller->follows[instruction->operands[0]] == loop)
                return true;
        } else if (ir_has_trait(instruction, IR_PURE)) {
            for (uint32_t n = 0; n < ir_operand_count(instruction); n++)
                if (unroller->follows[instruction->operands[n]] == loop)
                    unroller->follows[i] = loop;
        } else if (unroller->loops[i].next != NONE && pass->places[i].loop == loop) {
            const ir_value first = unroller->loops[i].first;
            if (first != NONE && pass->code[first].op == KILN_IR_CONSTANT)
                unroller->follows[i] = loop;
        }
    }
    return false;
}

/* Decides on a loop whose body has `size`, and returns how many copies of that there will be. */
static uint32_t plan_loop(struct unroller *unroller, uint32_t loop, uint64_t size) {
    const uint64_t hint = unroller->pass->code[loop].immediate;
    struct simulation simulation = {.unroller = unroller, .loop = loop, .get = NONE};
    const uint32_t rounds = hint == 1 ? NONE : count_rounds(&simulation);
    const bool is_partial = hint > 1 && hint < rounds;
    if (rounds == NONE || (is_partial && rounds % hint != 0))
        return 1;
    const uint32_t copies = is_partial ? (uint32_t)hint : rounds;
    const uint64_t limit = hint > 1                        ? MAX_ASKED_SIZE
                           : indexes_array(unroller, loop) ? MAX_ARRAY_SIZE
                           : rounds <= MAX_SHORT_ROUNDS    ? MAX_SHORT_SIZE
                                                           : 0;
    if (copies > 1 &&
        (copies * size > limit || unroller->kernel_size + copies * size > MAX_KERNEL_SIZE))
        return 1;
    unroller->kernel_size += copies * size;
    unroller->plans[loop] = is_partial ? (struct plan){copies, NONE} : (struct plan){0, rounds};
    unroller->pass->progress = true;
    return copies ? copies : 1;
}

/* Plans the loops in a range from the inside out, and returns the size that it will have. */
static uint64_t plan_range(struct unroller *unroller, uint32_t begin, uint32_t end) {
    const struct pass *pass = unroller->pass;
    uint64_t size = 0;
    for (uint32_t i = begin; i < end; i++) {
        const kiln_ir_instruction *instruction = &pass->code[i];
        if (instruction->op == KILN_IR_LOOP) {
            const uint64_t body = plan_range(unroller, i + 1, pass->places[i].end);
            unroller->plans[i].rounds = NONE;
            size += body * plan_loop(unroller, i, body);
            /* Copies of a loop that stays gain little. */
            size += unroller->plans[i].rounds == NONE ? MAX_SHORT_SIZE / 2 : 0;
            i = pass->places[i].end;
        } else if (ir_has_trait(instruction, IR_PURE)) {
            size += ir_is_integer(instruction->type) ? LIGHT_WEIGHT : HEAVY_WEIGHT;
        } else if (pass_is_step(pass, i)) {
            size += ir_has_trait(instruction, IR_ACCESS) ? HEAVY_WEIGHT : LIGHT_WEIGHT;
        }
    }
    return size;
}

static void unroll_range(struct unroller *unroller, uint32_t begin, uint32_t end);

static void copy_round(struct unroller *unroller, uint32_t loop) {
    const struct place *places = unroller->pass->places;
    const uint32_t exit = unroller->loops[loop].exit;
    unroll_range(unroller, loop + 1, exit);
    unroll_range(unroller, places[exit].end + 1, places[loop].end);
}

static void unroll_loop(struct unroller *unroller, uint32_t loop) {
    struct pass *pass = unroller->pass;
    const struct plan plan = unroller->plans[loop];
    if (plan.rounds != NONE) {
        ir_control(pass->to, KILN_IR_BLOCK, 0); /* for its other BREAKs */
        for (uint32_t n = 0; n < plan.rounds; n++)
            copy_round(unroller, loop);
        unroll_range(unroller, loop + 1, unroller->loops[loop].exit);
    } else {
        kiln_ir_instruction start = pass->code[loop];
        start.immediate = plan.copies ? 1 : start.immediate;
        pass_emit(pass, loop, start);
        unroll_range(unroller, loop + 1, pass->places[loop].end);
        for (uint32_t n = 1; n < plan.copies; n++)
            copy_round(unroller, loop);
    }
    ir_end(pass->to);
}

static void unroll_range(struct unroller *unroller, uint32_t begin, uint32_t end) {
    struct pass *pass = unroller->pass;
    for (uint32_t i = begin; i < end; i++) {
        if (pass->code[i].op == KILN_IR_LOOP) {
            unroll_loop(unroller, i);
            i = pass->places[i].end;
        } else {
            pass_copy(pass, i);
        }
    }
}

void pass_unroll(struct pass *pass) {
    struct unroller unroller = {.pass = pass,
                                .loops = loops_describe(pass),
                                .plans = ARENA_ARRAY(pass->arena, struct plan, pass->count),
                                .follows = ARENA_ARRAY(pass->arena, uint32_t, pass->count),
                                .kernel_size = pass->count};
    memset(unroller.follows, 0xff, pass->count * sizeof *unroller.follows);
    plan_range(&unroller, 0, pass->count);
    unroll_range(&unroller, 0, pass->count);
}
