/* Moves pure values out of the loops that do not change them. Code that seldom runs keeps its
 * values, since they would hold registers all along. */
#include "compiler/passes/pass.h"

/* For each value, the least number of loops that must be around it. */
static const uint32_t *find_depths(const struct pass *pass) {
    uint32_t *depths = ARENA_ARRAY(pass->arena, uint32_t, pass->count);
    uint32_t cold_end = 0;
    for (uint32_t i = 0; i < pass->count; i++) {
        const kiln_ir_instruction *instruction = &pass->code[i];
        if (instruction->flags & (KILN_IR_UNLIKELY | IR_COLD) && i >= cold_end)
            cold_end = pass->places[i].middle;
        if (!ir_has_trait(instruction, IR_PURE) || i < cold_end) {
            depths[i] = pass->places[i].depth;
            continue;
        }
        for (uint32_t n = 0; n < ir_operand_count(instruction); n++)
            depths[i] = (uint32_t)max_u64(depths[i], depths[instruction->operands[n]]);
    }
    return depths;
}

void pass_hoist(struct pass *pass) {
    const uint32_t *depths = find_depths(pass);
    for (uint32_t i = 0; i < pass->count; i++) {
        const struct place *place = &pass->places[i];
        for (uint32_t n = i + 1; pass->code[i].op == KILN_IR_LOOP && n < place->end; n++)
            if (depths[n] == place->depth)
                pass_copy(pass, n);
        if (depths[i] == place->depth)
            pass_copy(pass, i);
    }
}
