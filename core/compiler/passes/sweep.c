/* Dead code. An instruction lives if it has an effect, or if one that lives needs it: as an
 * operand, as its region, as a SET of its variable, as a way out of its loop, or as a store to the
 * private or local object that it reads. */
#include "compiler/passes/pass.h"

struct sweep {
    kiln_ir_instruction *code;
    struct place *places;
    uint32_t count;
    bool *is_live;
    /* Lists of what lives once their owner does. Objects follow the instructions as owners. */
    uint32_t *first, *next;
    uint32_t *work, work_count;
};

static void remove_unreachable(struct sweep *sweep) {
    for (uint32_t i = 0; i < sweep->count; i++) {
        if (!ir_has_trait(&sweep->code[i], IR_JUMP))
            continue;
        for (const uint32_t end = ir_region_end(sweep->code, sweep->count, i); i + 1 < end; i++)
            if (!ir_has_trait(&sweep->code[i + 1], IR_SOURCE))
                sweep->code[i + 1].op = IR_REMOVED;
    }
}

static void find_places(struct sweep *sweep) {
    const struct place outside = {.parent = NONE, .target = NONE, .loop = NONE};
    struct place here = outside;
    for (uint32_t i = 0; i < sweep->count; i++) {
        const kiln_ir_instruction *instruction = &sweep->code[i];
        if (instruction->op == KILN_IR_ELSE)
            sweep->places[here.parent].middle = i;
        if (instruction->op == KILN_IR_END) {
            struct place *region = &sweep->places[here.parent];
            region->middle = region->middle == here.parent ? i : region->middle;
            region->end = i;
            here = *region;
        }
        sweep->places[i] = ir_has_trait(instruction, IR_SOURCE) ? outside : here;
        sweep->places[i].end = sweep->places[i].middle = i;
        if (ir_has_trait(instruction, IR_OPENS)) {
            here.parent = i;
            here.target = instruction->op == KILN_IR_IF ? here.target : i;
            here.loop = instruction->op == KILN_IR_LOOP ? i : here.loop;
            here.depth += instruction->op == KILN_IR_LOOP;
        }
    }
}

static void keep(struct sweep *sweep, uint32_t index) {
    if (index != NONE && !sweep->is_live[index]) {
        sweep->is_live[index] = true;
        sweep->work[sweep->work_count++] = index;
    }
}

static void keep_with(struct sweep *sweep, uint32_t owner, uint32_t index) {
    sweep->next[index] = sweep->first[owner];
    sweep->first[owner] = index;
}

static void find_roots(struct sweep *sweep, const kiln_ir_object *objects) {
    for (uint32_t i = 0; i < sweep->count; i++) {
        const kiln_ir_instruction *instruction = &sweep->code[i];
        const kiln_ir_op op = instruction->op;
        if (op == KILN_IR_SET)
            keep_with(sweep, instruction->operands[0], i);
        else if (op == KILN_IR_BREAK || op == KILN_IR_CONTINUE)
            keep_with(sweep, sweep->places[i].target, i);
        else if (op == KILN_IR_STORE && access_is_plain(instruction) &&
                 objects[instruction->object].space != KILN_IR_SPACE_GLOBAL)
            keep_with(sweep, sweep->count + instruction->object, i);
        else if (op == KILN_IR_STORE || op == KILN_IR_RETURN ||
                 ir_has_trait(instruction, IR_ORDERS) ||
                 (op == KILN_IR_LOAD && instruction->flags & KILN_IR_VOLATILE))
            keep(sweep, i);
    }
}

static void keep_list(struct sweep *sweep, uint32_t owner) {
    for (uint32_t i = sweep->first[owner]; i != NONE; i = sweep->next[i])
        keep(sweep, i);
    sweep->first[owner] = NONE;
}

static void keep_needs(struct sweep *sweep, uint32_t index) {
    const kiln_ir_instruction *instruction = &sweep->code[index];
    const struct place *place = &sweep->places[index];
    for (uint32_t n = ir_operand_count(instruction); n-- > 0;)
        keep(sweep, instruction->operands[n]);
    keep(sweep, place->parent);
    sweep->is_live[place->end] = sweep->is_live[place->middle] = true;
    keep_list(sweep, index);
    if (ir_has_trait(instruction, IR_ACCESS) && instruction->op != KILN_IR_STORE)
        keep_list(sweep, sweep->count + instruction->object);
}

/* An ELSE with nothing after it goes too. */
static void remove_dead(struct sweep *sweep) {
    uint32_t previous = NONE;
    for (uint32_t i = 0; i < sweep->count; i++) {
        kiln_ir_instruction *instruction = &sweep->code[i];
        if (!sweep->is_live[i]) {
            *instruction = (kiln_ir_instruction){.op = IR_REMOVED};
            sweep->places[i].end = sweep->places[i].middle = i;
        } else if (!ir_has_trait(instruction, IR_SOURCE)) {
            if (instruction->op == KILN_IR_END && sweep->code[previous].op == KILN_IR_ELSE) {
                sweep->code[previous].op = IR_REMOVED;
                sweep->places[sweep->places[previous].parent].middle = i;
            }
            previous = i;
        }
    }
}

const struct place *pass_sweep(struct ir_builder *builder, struct arena *arena) {
    const size_t count = builder->code.count, owners = count + builder->objects.count;
    struct sweep sweep = {
        .code = builder->code.items,
        .places = ARENA_ARRAY(arena, struct place, count),
        .count = (uint32_t)count,
        .is_live = ARENA_ARRAY(arena, bool, count),
        .first = ARENA_ARRAY(arena, uint32_t, owners),
        .next = ARENA_ARRAY(arena, uint32_t, count),
        .work = ARENA_ARRAY(arena, uint32_t, count),
    };
    memset(sweep.first, 0xff, owners * sizeof *sweep.first);
    remove_unreachable(&sweep);
    find_places(&sweep);
    find_roots(&sweep, builder->objects.items);
    for (size_t i = 0; i < builder->bounds.count; i++)
        keep(&sweep, builder->bounds.items[i]);
    while (sweep.work_count > 0)
        keep_needs(&sweep, sweep.work[--sweep.work_count]);
    remove_dead(&sweep);
    return sweep.places;
}
