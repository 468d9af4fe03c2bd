/* Runs groups, and with them the control flow.
 *
 * The mask says which lanes are active. Lanes that do not take a branch wait in the frame of its
 * region, and join the mask again at the ELSE or END. When none is left active, the run skips to
 * the next place where some may join. */
#include "program.h"

#include <kiln/kit/support.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* One bit for each lane of a block of booleans. */
ALWAYS_INLINE uint16_t true_lanes(const int32_t *block) {
#ifdef __SSE2__
    const __m128i *parts = (const __m128i *)block;
    return (uint16_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(parts[0], parts[1]), _mm_packs_epi32(parts[2], parts[3])));
#else
    uint32_t lanes = 0;
    for (int lane = 0; lane < BLOCK_LANES; lane++)
        lanes |= (uint32_t)(block[lane] < 0) << lane;
    return (uint16_t)lanes;
#endif
}

/* In a mask, the entries of blocks with no active lane mean nothing. */
ALWAYS_INLINE void move_lanes(struct mask *restrict to, struct mask *restrict from) {
    if (!from->blocks)
        return;
    if (!to->blocks)
        *to = *from;
    else
        FOR_EACH_BIT (block, from->blocks)
            to->lanes[block] =
                from->lanes[block] | (to->blocks >> block & 1 ? to->lanes[block] : 0);
    to->blocks |= from->blocks;
    from->blocks = 0;
}

ALWAYS_INLINE void split(struct group *group, struct operand condition, struct mask *others) {
    uint64_t taken_blocks = 0, other_blocks = 0;
    FOR_EACH_BIT (block, group->mask.blocks) {
        const uint16_t active = group->mask.lanes[block];
        const uint16_t taken = active & true_lanes(block_of(group->scratch, condition, block));
        group->mask.lanes[block] = taken;
        others->lanes[block] = active ^ taken;
        taken_blocks |= (uint64_t)(taken != 0) << block;
        other_blocks |= (uint64_t)(taken != active) << block;
    }
    group->mask.blocks = taken_blocks;
    others->blocks = other_blocks;
}

static bool is_everyone(const kiln_kit_program *program, const struct mask *mask) {
    return mask->blocks == program->everyone.blocks &&
           memcmp(mask->lanes, program->everyone.lanes,
                  program->lane_count / BLOCK_LANES * sizeof *mask->lanes) == 0;
}

/* Returns the step that it ended at: the last one, or a barrier that only some lanes reached. */
static const struct step *run_group(const kiln_kit_program *program, struct group *group) {
    struct frame *frames = (struct frame *)(group->scratch + program->frames_offset);
    struct mask *mask = &group->mask;
    *mask = program->everyone;
    for (const struct step *step = program->steps;;) {
        for (; step->function; step++)
            step->function(step, group);
        struct frame *frame = &frames[step->control.frame];
        const struct step *next = step + 1, *jump = &program->steps[step->control.jump];
        switch ((enum control)step->control.kind) {
        case CONTROL_IF: split(group, step->operands[0], &frame->after); break;
        case CONTROL_ELSE: {
            const struct mask done = *mask;
            *mask = frame->after;
            frame->after = done;
            break;
        }
        case CONTROL_JOIN: move_lanes(mask, &frame->after); break;
        case CONTROL_UNIFORM_IF:
            if (*(const int32_t *)block_of(group->scratch, step->operands[0], 0) >= 0)
                next = jump;
            break;
        case CONTROL_JUMP: next = jump; break;
        case CONTROL_UNIFORM_END: break;
        case CONTROL_ENTER: frame->after.blocks = frame->next_round.blocks = 0; break;
        case CONTROL_REPEAT:
            move_lanes(mask, &frame->next_round);
            if (mask->blocks)
                next = jump;
            else
                move_lanes(mask, &frame->after);
            break;
        case CONTROL_BREAK: move_lanes(&frame->after, mask); break;
        case CONTROL_CONTINUE: move_lanes(&frame->next_round, mask); break;
        case CONTROL_RETURN: mask->blocks = 0; break;
        case CONTROL_BARRIER:
            if (!is_everyone(program, mask))
                return step;
            break;
        case CONTROL_FINISH: return step;
        }
        step = mask->blocks ? next : &program->steps[step->control.idle];
    }
}

static void place_objects(const kiln_kit_program *program, const kiln_kit_launch *launch,
                          struct group *group) {
    const kiln_ir_kernel *kernel = &program->kernel;
    for (uint32_t i = 0; i < kernel->object_count; i++)
        group->objects[i] = i < kernel->binding_count ? launch->bindings[i]
                            : kernel->objects[i].data ? (char *)kernel->objects[i].data
                                                      : group->scratch + program->object_offsets[i];
}

static void find_ids(const kiln_kit_launch *launch, uint64_t number, uint32_t ids[3]) {
    for (int axis = 0; axis < 3; axis++) {
        ids[axis] = (uint32_t)(number % launch->groups[axis]);
        number /= launch->groups[axis];
    }
}

kiln_status kiln_kit_program_run(const kiln_kit_program *program, const kiln_kit_launch *launch,
                                 uint64_t first, uint64_t count, void *scratch,
                                 kiln_plugin_error *error) {
    if (count == 0)
        return KILN_OK;
    struct group group = {.scratch = scratch,
                          .objects = scratch,
                          .scalars = launch->scalars,
                          .lane_count = program->lane_count};
    for (size_t axis = 0; axis < 3; axis++) {
        group.local_ids[axis] = program->local_ids + axis * program->lane_count;
        group.counts[axis] = launch->groups[axis];
    }
    place_objects(program, launch, &group);
    find_ids(launch, first, group.ids);
    for (uint64_t done = 0; done < count; done++) {
        const struct step *last = run_group(program, &group);
        if (last->control.kind == CONTROL_BARRIER)
            return kiln_kit_fail_barrier(&program->kernel, (uint32_t)last->immediate, launch,
                                         first + done, error);
        for (int axis = 0; axis < 3 && ++group.ids[axis] == group.counts[axis]; axis++)
            group.ids[axis] = 0;
    }
    return KILN_OK;
}

size_t kiln_kit_program_scratch_bytes(const kiln_kit_program *program) {
    return program->scratch_bytes;
}

kiln_status kiln_kit_fail_barrier(const kiln_ir_kernel *kernel, uint32_t barrier,
                                  const kiln_kit_launch *launch, uint64_t group,
                                  kiln_plugin_error *error) {
    static const char prefix[] = "kiln_";
    uint32_t ids[3];
    find_ids(launch, group, ids);
    return kiln_kit_fail(error, KILN_ERROR_KERNEL, 0,
                         "kernel %s, line %u: only some work-items of group %u,%u,%u reached this "
                         "barrier; all of a group must reach it, or none",
                         kernel->name + strlen(prefix), kernel->instructions[barrier].line, ids[0],
                         ids[1], ids[2]);
}
