/* Finds a kernel's regions, the scope of each variable, and then what varies between lanes. Values
 * start as uniform and only ever turn varying, so the last step repeats until nothing changes. */
#include <kiln/kit/flow.h>

#include <stdlib.h>

struct uses {
    uint32_t first_get, last_get;
};

struct study {
    const kiln_ir_kernel *kernel;
    const kiln_ir_instruction *code;
    kiln_kit_fact *facts;
    struct uses *uses; /* by variable */
    unsigned varying_axes;
    bool changed;
};

static uint32_t innermost_exit(const struct study *study, uint32_t region) {
    while (study->code[region].op != KILN_IR_LOOP && study->code[region].op != KILN_IR_BLOCK)
        region = study->facts[region].region;
    return region;
}

static void find_regions(struct study *study) {
    uint32_t region = KILN_IR_NONE;
    for (uint32_t i = 0; i < study->kernel->instruction_count; i++) {
        const unsigned op = study->code[i].op;
        kiln_kit_fact *fact = &study->facts[i];
        fact->close = fact->target = fact->first = fact->last = KILN_IR_NONE;
        if (op == KILN_IR_ELSE || op == KILN_IR_END) {
            study->facts[region].close = i;
            fact->target = region;
            region = study->facts[region].region;
        }
        fact->region = region;
        if (op == KILN_IR_IF || op == KILN_IR_ELSE || op == KILN_IR_LOOP || op == KILN_IR_BLOCK)
            region = i;
        else if (op == KILN_IR_BREAK || op == KILN_IR_CONTINUE)
            fact->target = innermost_exit(study, region);
    }
}

static bool is_access(const kiln_ir_instruction *instruction) {
    return instruction->op == KILN_IR_GET || instruction->op == KILN_IR_SET;
}

/* Gives each variable its first use, and the innermost region around all of them. */
static void find_uses(struct study *study) {
    kiln_kit_fact *facts = study->facts;
    for (uint32_t i = 0; i < study->kernel->instruction_count; i++) {
        study->uses[i] = (struct uses){KILN_IR_NONE, 0};
        if (!is_access(&study->code[i]))
            continue;
        const uint32_t index = study->code[i].operands[0];
        kiln_kit_fact *variable = &facts[index];
        if (variable->first == KILN_IR_NONE) {
            variable->first = i;
            variable->target = facts[i].region;
        }
        while (variable->target != KILN_IR_NONE && facts[variable->target].close < i)
            variable->target = facts[variable->target].region;
        if (study->code[i].op == KILN_IR_GET) {
            if (study->uses[index].first_get == KILN_IR_NONE)
                study->uses[index].first_get = i;
            study->uses[index].last_get = i;
        }
    }
}

/* Whether each lane that runs through the region sets the
 * variable. One that leaves early does not come back to read it. */
static bool always_sets(const struct study *study, uint32_t region, uint32_t variable) {
    const kiln_kit_fact *facts = study->facts;
    for (uint32_t i = region + 1; i < facts[region].close; i++) {
        if (study->code[i].op == KILN_IR_SET && study->code[i].operands[0] == variable)
            return true;
        while (facts[i].close != KILN_IR_NONE)
            i = facts[i].close;
    }
    return false;
}

/* Whether the variable gets a new value, before any is read, each time that its region runs. */
static bool starts_afresh(const struct study *study, uint32_t variable) {
    const kiln_kit_fact *facts = study->facts;
    const uint32_t first = facts[variable].first, arm = facts[first].region;
    if (study->code[first].op != KILN_IR_SET)
        return false;
    if (arm == facts[variable].target)
        return true;
    const uint32_t other = facts[arm].close;
    return facts[arm].region == facts[variable].target && study->code[other].op == KILN_IR_ELSE &&
           study->uses[variable].first_get > facts[other].close &&
           always_sets(study, other, variable);
}

static void find_scope(struct study *study, uint32_t index) {
    kiln_kit_fact *facts = study->facts, *variable = &facts[index];
    if (starts_afresh(study, index))
        return;
    for (uint32_t at = facts[variable->first].region; at != KILN_IR_NONE; at = facts[at].region) {
        if (study->code[at].op != KILN_IR_LOOP)
            continue;
        variable->first = at;
        if (variable->target != KILN_IR_NONE && at <= variable->target)
            variable->target = facts[at].region;
    }
}

static void find_lifetimes(struct study *study) {
    kiln_kit_fact *facts = study->facts;
    for (uint32_t i = 0; i < study->kernel->instruction_count; i++)
        if (study->code[i].op == KILN_IR_VARIABLE && facts[i].first != KILN_IR_NONE)
            find_scope(study, i);
    for (uint32_t i = 0; i < study->kernel->instruction_count; i++) {
        if (!is_access(&study->code[i]))
            continue;
        kiln_kit_fact *variable = &facts[study->code[i].operands[0]];
        const uint32_t until = kiln_kit_needed_until(study->kernel, facts, variable->first, i);
        if (variable->last == KILN_IR_NONE || until > variable->last)
            variable->last = until;
    }
}

static void mark(struct study *study, bool *flag, bool value) {
    if (value && !*flag)
        *flag = study->changed = true;
}

/* Whether a lane that is inactive at this SET may yet read the variable. */
static bool hides_a_reader(const struct study *study, uint32_t set) {
    const kiln_kit_fact *facts = study->facts;
    const uint32_t variable = study->code[set].operands[0];
    const struct uses uses = study->uses[variable];
    bool left_behind = false;
    for (uint32_t at = facts[set].region; at != facts[variable].target; at = facts[at].region) {
        if (left_behind && study->code[at].op == KILN_IR_LOOP)
            return true;
        if (!facts[at].varying)
            continue;
        if (facts[at].continues_apart || uses.first_get < at || uses.last_get > facts[at].close)
            return true;
        left_behind = true;
    }
    return false;
}

static void spread_exit(struct study *study, uint32_t index) {
    kiln_kit_fact *facts = study->facts, *exit = &facts[index], *loop = &facts[exit->target];
    mark(study, &exit->varying, loop->continues_apart);
    for (uint32_t at = exit->region; at != exit->target; at = facts[at].region)
        mark(study, &exit->varying, facts[at].varying);
    mark(study, &loop->varying, exit->varying);
    mark(study, &loop->continues_apart, exit->varying && study->code[index].op == KILN_IR_CONTINUE);
}

static bool varies(const struct study *study, uint32_t index) {
    const kiln_ir_instruction *instruction = &study->code[index];
    switch (instruction->op) {
    case KILN_IR_LOCAL_ID: return study->varying_axes >> instruction->immediate & 1U;
    case KILN_IR_ELSE:
    case KILN_IR_END: return study->facts[study->facts[index].target].varying;
    case KILN_IR_ATOMIC:
    case KILN_IR_ATOMIC_FADD:
    case KILN_IR_SUBGROUP_SHUFFLE:
    case KILN_IR_SUBGROUP_BALLOT: return true;
    case KILN_IR_LOAD:
    case KILN_IR_STORE:
        if (study->kernel->objects[instruction->object].space == KILN_IR_SPACE_PRIVATE)
            return true;
        break;
    default: break;
    }
    for (int i = 0; i < 4; i++)
        if (instruction->operands[i] != KILN_IR_NONE &&
            study->facts[instruction->operands[i]].varying)
            return true;
    return false;
}

static void spread(struct study *study, uint32_t index) {
    const kiln_ir_instruction *instruction = &study->code[index];
    kiln_kit_fact *fact = &study->facts[index];
    mark(study, &fact->varying, varies(study, index));
    if (instruction->op == KILN_IR_BREAK || instruction->op == KILN_IR_CONTINUE)
        spread_exit(study, index);
    if (instruction->op == KILN_IR_SET) {
        mark(study, &fact->masked, hides_a_reader(study, index));
        mark(study, &study->facts[instruction->operands[0]].varying, fact->masked || fact->varying);
    }
}

kiln_kit_fact *kiln_kit_study_flow(const kiln_ir_kernel *kernel, unsigned varying_axes) {
    const size_t count = (size_t)kernel->instruction_count + 1;
    struct study study = {.kernel = kernel,
                          .code = kernel->instructions,
                          .facts = calloc(count, sizeof *study.facts),
                          .uses = calloc(count, sizeof *study.uses),
                          .varying_axes = varying_axes};
    if (!study.facts || !study.uses) {
        free(study.facts);
        free(study.uses);
        return NULL;
    }
    find_regions(&study);
    find_uses(&study);
    find_lifetimes(&study);
    do {
        study.changed = false;
        for (uint32_t i = 0; i < kernel->instruction_count; i++)
            spread(&study, i);
    } while (study.changed);
    free(study.uses);
    return study.facts;
}

uint32_t kiln_kit_needed_until(const kiln_ir_kernel *kernel, const kiln_kit_fact *facts,
                               uint32_t definition, uint32_t use) {
    for (uint32_t at = facts[use].region; at != KILN_IR_NONE && at >= definition;
         at = facts[at].region)
        if (kernel->instructions[at].op == KILN_IR_LOOP)
            use = facts[at].close;
    return use;
}
