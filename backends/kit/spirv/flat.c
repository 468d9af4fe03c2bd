/* Control flow without nesting, for a driver that miscompiles deep code.
 *
 * lavapipe ignores every condition past its 80th level, and Mesa nests whatever follows an early
 * exit, so a long switch is enough to get there. In the flat form only loops remain. Each run of
 * other instructions stands under one `if (active)`, and the IR's regions only work on that flag.
 * Values then pass from one run to the next through variables. */
#include "spirv/emitter.h"

/* Leaves room for the levels that the driver adds. */
enum { SAFE_DEPTH = 48 };

/* Counts a region that something jumps out of as still open, up to where the jump leads. */
bool kiln_kit_spirv_is_deep(const kiln_ir_kernel *kernel) {
    enum { BREAKS = 1, RETURNS = 2 };
    struct {
        uint32_t op, depth, exits;
    } open[SAFE_DEPTH + 1] = {0}, *top = open;
    uint32_t depth = 0;
    for (size_t i = 0; i < kernel->instruction_count; i++) {
        const uint32_t op = kernel->instructions[i].op;
        if (opens_region(op)) {
            if (depth == SAFE_DEPTH)
                return true;
            top++;
            top->op = op;
            top->depth = depth++;
            top->exits = 0;
        } else if (op >= KILN_IR_BREAK && op <= KILN_IR_RETURN) {
            top->exits |= op == KILN_IR_RETURN ? RETURNS : BREAKS;
        } else if (op == KILN_IR_END) {
            const uint32_t exits = top->op == KILN_IR_IF ? top->exits : top->exits & RETURNS;
            depth = exits ? depth : top->depth;
            (--top)->exits |= exits;
        }
    }
    return false;
}

bool kiln_kit_spirv_loops_too_deeply(const kiln_ir_kernel *kernel) {
    size_t starts[SAFE_DEPTH]; /* the depth of each open loop */
    size_t depth = 0, loops = 0;
    for (size_t i = 0; i < kernel->instruction_count; i++) {
        const uint32_t op = kernel->instructions[i].op;
        depth += opens_region(op);
        if (op == KILN_IR_LOOP && loops == SAFE_DEPTH)
            return true;
        if (op == KILN_IR_LOOP)
            starts[loops++] = depth;
        if (op == KILN_IR_END) {
            loops -= loops > 0 && starts[loops - 1] == depth;
            depth--;
        }
    }
    return false;
}

static uint32_t get(struct module *module, uint32_t flag) {
    return VALUE(module, SpvOpLoad, type_bool(module), flag);
}

/* Adds the work-items of the flag `from` to `to`, and clears `from`. */
static void move(struct module *module, uint32_t to, uint32_t from) {
    const uint32_t moved = get(module, from);
    STATEMENT(module, SpvOpStore, to,
              VALUE(module, SpvOpLogicalOr, type_bool(module), get(module, to), moved));
    STATEMENT(module, SpvOpStore, from, constant_bool(module, false));
}

void kiln_kit_spirv_start_flat(struct emitter *emitter, struct flat *flat) {
    struct module *module = emitter->module;
    for (size_t i = 0; i < emitter->kernel->instruction_count; i++) {
        const kiln_ir_instruction *instruction = &emitter->kernel->instructions[i];
        struct value *value = &emitter->values[i];
        const bool is_vector = instruction->op == KILN_IR_LOAD || instruction->op == KILN_IR_PACK;
        if (opens_region(instruction->op)) {
            /* The items that wait for its ELSE or its END, and those that wait for the next round.
             */
            value->home = new_variable(module, type_bool(module));
            value->id =
                instruction->op == KILN_IR_LOOP ? new_variable(module, type_bool(module)) : 0;
        } else if (instruction->type != KILN_IR_VOID && instruction->op != KILN_IR_VARIABLE &&
                   instruction->op != KILN_IR_STORE) {
            value->home_type = type_vector(module, type_of(emitter, instruction),
                                           is_vector ? instruction->lanes : 1);
            value->home = new_variable(module, value->home_type);
        }
    }
    flat->active = new_variable(module, type_bool(module));
    STATEMENT(module, SpvOpStore, flat->active, constant_bool(module, true));
}

static void start_run(struct module *module, struct flat *flat) {
    const uint32_t active = get(module, flat->active), body = new_id(module);
    flat->run_end = new_id(module);
    STATEMENT(module, SpvOpSelectionMerge, flat->run_end, SpvSelectionControlMaskNone);
    STATEMENT(module, SpvOpBranchConditional, active, body, flat->run_end);
    STATEMENT(module, SpvOpLabel, body);
}

void kiln_kit_spirv_end_run(struct module *module, struct flat *flat) {
    if (flat->run_end)
        continue_at(module, flat->run_end);
    flat->run_end = 0;
}

static void open_region(struct emitter *emitter, const struct flat *flat, struct region *region,
                        size_t index) {
    struct module *module = emitter->module;
    const kiln_ir_instruction *instruction = &emitter->kernel->instructions[index];
    const uint32_t boolean = type_bool(module), no = constant_bool(module, false);
    *region = (struct region){.op = instruction->op,
                              .waiting = emitter->values[index].home,
                              .continuing = emitter->values[index].id};
    STATEMENT(module, SpvOpStore, region->waiting, no);
    if (instruction->op == KILN_IR_IF) {
        const uint32_t active = get(module, flat->active);
        const uint32_t taken =
            VALUE(module, SpvOpSelect, boolean, active, operand(emitter, instruction, 0), no);
        STATEMENT(module, SpvOpStore, flat->active, taken);
        STATEMENT(module, SpvOpStore, region->waiting,
                  VALUE(module, SpvOpLogicalNotEqual, boolean, active, taken));
    } else if (instruction->op == KILN_IR_LOOP) {
        region->header = new_id(module);
        region->next = new_id(module);
        region->merge = new_id(module);
        STATEMENT(module, SpvOpStore, region->continuing, no);
        kiln_kit_spirv_enter_loop(emitter, region, SpvLoopControlDontUnrollMask);
    }
}

static void close_region(struct module *module, const struct flat *flat,
                         const struct region *region) {
    if (region->op == KILN_IR_LOOP) {
        move(module, flat->active, region->continuing);
        STATEMENT(module, SpvOpBranchConditional, get(module, flat->active), region->next,
                  region->merge);
        STATEMENT(module, SpvOpLabel, region->next);
        STATEMENT(module, SpvOpBranch, region->header);
        STATEMENT(module, SpvOpLabel, region->merge);
    }
    move(module, flat->active, region->waiting);
}

bool kiln_kit_spirv_flat_control(struct emitter *emitter, struct flat *flat, size_t index) {
    struct module *module = emitter->module;
    const uint32_t op = emitter->kernel->instructions[index].op;
    if (op < KILN_IR_IF || op > KILN_IR_RETURN) {
        if (!flat->run_end)
            start_run(module, flat);
        return false;
    }
    kiln_kit_spirv_end_run(module, flat);
    if (opens_region(op)) {
        open_region(emitter, flat, &emitter->regions[emitter->depth++], index);
    } else if (op == KILN_IR_END) {
        close_region(module, flat, &emitter->regions[--emitter->depth]);
    } else if (op == KILN_IR_ELSE) {
        const uint32_t waiting = emitter->regions[emitter->depth - 1].waiting;
        const uint32_t finished = get(module, flat->active);
        STATEMENT(module, SpvOpStore, flat->active, get(module, waiting));
        STATEMENT(module, SpvOpStore, waiting, finished);
    } else if (op == KILN_IR_RETURN) {
        STATEMENT(module, SpvOpStore, flat->active, constant_bool(module, false));
    } else {
        const struct region *loop = innermost_loop(emitter);
        move(module, op == KILN_IR_BREAK ? loop->waiting : loop->continuing, flat->active);
    }
    return true;
}
