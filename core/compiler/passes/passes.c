/* The order of the passes, and their memory: two arenas take turns holding the code. */
#include "compiler/passes/pass.h"

enum { MAX_ROUNDS = 8 };

struct pipeline {
    struct pass pass;
    struct ir_builder *current;
    struct ir_builder builders[2];
    struct arena arenas[2];
    unsigned turn;
};

/* Returns whether the pass made progress. */
static bool run(struct pipeline *pipeline, void (*function)(struct pass *)) {
    struct pass *pass = &pipeline->pass;
    pipeline->turn ^= 1;
    pass->arena = &pipeline->arenas[pipeline->turn];
    jmp_buf *on_failure = pass->arena->on_failure;
    arena_finish(pass->arena);
    pass->arena->on_failure = on_failure;
    pass->from = pipeline->current;
    pass->places = pass_sweep(pipeline->current, pass->arena);
    pass->to = pipeline->current = &pipeline->builders[pipeline->turn];
    pass_begin(pass);
    function(pass);
    return pass->progress;
}

/* Whether the code has an instruction with this op, or any of these flags. */
static bool has(const struct pipeline *pipeline, kiln_ir_op op, unsigned flags) {
    const struct ir_builder *builder = pipeline->current;
    for (ir_value i = 0; i < builder->code.count; i++)
        if (ir_at(builder, i)->op == op || ir_at(builder, i)->flags & flags)
            return true;
    return false;
}

static bool has_loops(const struct pipeline *pipeline) { return has(pipeline, KILN_IR_LOOP, 0); }
static bool has_checks(const struct pipeline *pipeline) {
    return has(pipeline, KILN_IR_OP_LIMIT, IR_CHECKED);
}

/* Whether the code accesses a private or a constant object. */
static bool has_own_objects(const struct pipeline *pipeline) {
    const struct ir_builder *builder = pipeline->current;
    for (ir_value i = 0; i < builder->code.count; i++)
        if (ir_has_trait(ir_at(builder, i), IR_ACCESS) &&
            builder->objects.items[ir_at(builder, i)->object].space >= KILN_IR_SPACE_PRIVATE)
            return true;
    return false;
}

static bool run_on_loops(struct pipeline *pipeline, void (*function)(struct pass *)) {
    return has_loops(pipeline) && run(pipeline, function);
}

/* Each of these uncovers work for the others: an unrolled loop has constant indices, with which an
 * array becomes variables, which hold the constant bounds of another loop. */
static void reduce(struct pipeline *pipeline) {
    bool is_settled = !run(pipeline, pass_simplify);
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        bool progress = (has(pipeline, KILN_IR_BLOCK, 0) || has(pipeline, KILN_IR_ELSE, 0)) &&
                        run(pipeline, pass_untangle);
        progress |= run_on_loops(pipeline, pass_unroll);
        progress |= has_own_objects(pipeline) && run(pipeline, pass_split_objects);
        if (!progress && is_settled)
            break;
        is_settled = !run(pipeline, pass_simplify);
    }
}

static void optimise(struct pipeline *pipeline) {
    run(pipeline, pass_flatten);
    reduce(pipeline);
    if (has_checks(pipeline))
        run(pipeline, pass_clear_index_sources);
    run_on_loops(pipeline, pass_hoist);
    if (run(pipeline, pass_apply_ranges))
        reduce(pipeline);
    if (pipeline->pass.options->proof && has_checks(pipeline))
        run(pipeline, pass_prove_at_launch);
    if (has_checks(pipeline) && run_on_loops(pipeline, pass_version_loops))
        run(pipeline, pass_simplify);

    run(pipeline, pass_normalise_addresses);
    run_on_loops(pipeline, pass_hoist);
    if (run_on_loops(pipeline, pass_promote))
        run(pipeline, pass_simplify);
    if (run_on_loops(pipeline, pass_widen_loops)) {
        run(pipeline, pass_simplify);
        run(pipeline, pass_normalise_addresses);
    }
    run(pipeline, pass_forward_loads);
    if (has_checks(pipeline) && run(pipeline, pass_version_runs)) {
        run(pipeline, pass_normalise_addresses);
        run(pipeline, pass_forward_loads);
    }
    run(pipeline, pass_merge_accesses);

    if (has_checks(pipeline)) {
        run(pipeline, pass_expand_checks);
        run(pipeline, pass_flatten); /* the code that reports faults has pointers */
        run(pipeline, pass_normalise_addresses);
        run_on_loops(pipeline, pass_hoist);
    }
    run(pipeline, pass_restore_pointers);
    run_on_loops(pipeline, pass_hoist);
    if (has(pipeline, KILN_IR_OP_LIMIT, KILN_IR_UNLIKELY))
        run(pipeline, pass_sink);
}

/* Drops what is dead, and what only the passes understand. Gives each object's old number. */
static const uint32_t *tidy(struct ir_builder *builder) {
    struct arena *arena = builder->arena;
    const size_t object_count = builder->objects.count;
    uint32_t *origins = ARENA_ARRAY(arena, uint32_t, object_count);
    uint32_t *numbers = ARENA_ARRAY(arena, uint32_t, object_count);
    builder->bounds.count = 0;
    pass_sweep(builder, arena);
    for (size_t i = 0; i < builder->code.count; i++)
        if (ir_names_object(ir_at(builder, i)))
            numbers[ir_at(builder, i)->object] = 1;
    builder->objects.count = 0;
    for (uint32_t i = 0; i < object_count; i++) {
        if (!numbers[i])
            continue;
        numbers[i] = (uint32_t)builder->objects.count++;
        origins[numbers[i]] = i;
        builder->objects.items[numbers[i]] = builder->objects.items[i];
    }
    for (size_t i = 0; i < builder->code.count; i++) {
        kiln_ir_instruction *instruction = &builder->code.items[i];
        instruction->flags &= ~(IR_ALIGNED | IR_COLD);
        if (instruction->op == KILN_IR_LOOP && instruction->immediate > 1)
            instruction->immediate = 0;
        if (ir_names_object(instruction))
            instruction->object = numbers[instruction->object];
    }
    return origins;
}

static const uint32_t *finish(struct ir_builder *builder, struct arena *arena,
                              kiln_ir_kernel *kernel) {
    const uint32_t *kept = tidy(builder);
    builder->arena = arena;
    const uint32_t *order = ir_finish(builder, kernel);
    uint32_t *origins = ARENA_ARRAY(arena, uint32_t, kernel->object_count);
    for (uint32_t i = 0; i < kernel->object_count; i++)
        origins[i] = kept[order[i]];
    return origins;
}

const uint32_t *passes_run(struct ir_builder *builder, const struct passes_options *options,
                           kiln_ir_kernel *kernel) {
    struct arena *arena = builder->arena;
    struct pipeline *pipeline = ARENA_NEW(arena, struct pipeline);
    pipeline->pass =
        (struct pass){.options = options, .group_size = kernel->group_size, .lasting = arena};
    pipeline->current = builder;

    /* A failure in any arena comes here first, so that the pipeline's own are freed. */
    jmp_buf on_failure, *const outer = arena->on_failure;
    arena->on_failure = pipeline->arenas[0].on_failure = pipeline->arenas[1].on_failure =
        &on_failure;
    const uint32_t *volatile origins = NULL;
    const int status = setjmp(on_failure);
    if (status == 0) {
        optimise(pipeline);
        origins = finish(pipeline->current, arena, kernel);
    }
    arena_finish(&pipeline->arenas[0]);
    arena_finish(&pipeline->arenas[1]);
    arena->on_failure = outer;
    if (status != 0)
        longjmp(*outer, status);
    return origins;
}
