/* Joins scalar accesses that fill an aligned block of 8 or 16 bytes into one of several lanes.
 * Loads move up to the first of them, and stores down to the last. */
#include "compiler/passes/pass.h"

enum { MAX_DISTANCE = 512 };

struct block {
    kiln_ir_instruction access; /* with old operands */
    uint32_t members[4];        /* by lane */
    uint32_t position;
};

static bool is_mergeable(const kiln_ir_instruction *access) {
    return access_is_plain(access) && access->lanes == 1 && access->bytes >= 4 &&
           access->immediate % access->bytes == 0;
}

static bool find_block(const struct pass *pass, struct block *const *blocks, uint32_t first,
                       uint32_t width, struct block *block) {
    kiln_ir_instruction *whole = &block->access;
    *block = (struct block){pass->code[first], {NONE, NONE, NONE, NONE}, first};
    whole->immediate = round_down(whole->immediate, width);
    whole->lanes = (uint8_t)(width / whole->bytes);
    whole->alignment = (uint8_t)width;
    uint32_t missing = whole->lanes;
    for (uint32_t i = first; i < pass->count && i < first + MAX_DISTANCE && missing > 0; i++) {
        const kiln_ir_instruction *other = &pass->code[i];
        if (instruction_is_control(other) || instruction_orders(other))
            break;
        if (!ir_has_trait(other, IR_ACCESS) || !accesses_overlap(pass, other, whole))
            continue;
        const uint64_t distance = other->immediate - whole->immediate;
        if (is_mergeable(other) && other->op == whole->op && other->type == whole->type &&
            other->object == whole->object && other->operands[0] == whole->operands[0] &&
            !blocks[i] && block->members[distance / whole->bytes] == NONE) {
            block->members[distance / whole->bytes] = i;
            block->position = whole->op == KILN_IR_STORE ? i : first;
            missing--;
        } else if (other->op == KILN_IR_STORE || whole->op == KILN_IR_STORE) {
            break;
        }
    }
    return missing == 0;
}

static void emit_block(struct pass *pass, const struct block *block) {
    kiln_ir_instruction access = block->access;
    access.operands[0] = pass->map[access.operands[0]];
    if (access.op == KILN_IR_STORE) {
        ir_value lanes[4];
        for (uint32_t n = 0; n < access.lanes; n++)
            lanes[n] = pass->map[pass->code[block->members[n]].operands[1]];
        access.operands[1] = ir_pack(pass->to, lanes, access.lanes);
    }
    const ir_value value = pass_emit(pass, block->position, access);
    for (uint32_t n = 0; access.op == KILN_IR_LOAD && n < access.lanes; n++)
        pass->map[block->members[n]] = ir_extract(pass->to, value, n);
}

void pass_merge_accesses(struct pass *pass) {
    const struct range_note *ranges = ranges_find(pass, loops_describe(pass));
    struct block **blocks = ARENA_ARRAY(pass->arena, struct block *, pass->count);
    for (uint32_t i = 0; i < pass->count; i++) {
        const kiln_ir_instruction *access = &pass->code[i];
        uint64_t width = is_mergeable(access) ? min_u64(pass->objects[access->object].alignment,
                                                        1ULL << ranges[i].operands[0].zeros)
                                              : 0;
        for (struct block block; width > access->bytes && !blocks[i]; width /= 2) {
            if (!find_block(pass, blocks, i, (uint32_t)width, &block))
                continue;
            struct block *kept = ARENA_NEW(pass->arena, struct block);
            *kept = block;
            for (uint32_t n = 0; n < block.access.lanes; n++)
                blocks[block.members[n]] = kept;
        }
        if (!blocks[i])
            pass_copy(pass, i);
        else if (blocks[i]->position == i)
            emit_block(pass, blocks[i]);
    }
}
