#include "exec/trial.h"

#include "base/util.h"

enum { MIN_RUNS = 2, MAX_RUNS = 9, ENOUGH_NS = 20 * 1000 * 1000 };

/* The part of one allocation that the arguments cover. Views that overlap go on doing so in the
 * copy. */
struct stand_in {
    kiln_buffer *original, *copy;
    uint64_t start;
};

struct trial {
    kiln_client *client;
    const kiln_candidate *candidate;
    kiln_arg args[MAX_PARAMETERS];
    kiln_buffer *views[MAX_PARAMETERS];
    struct stand_in stand_ins[MAX_BINDINGS];
};

static bool is_in(const kiln_arg *arg, const struct allocation *allocation) {
    return arg->kind == KILN_ARG_BUFFER && arg->buffer && arg->buffer->allocation == allocation;
}

static kiln_status replace(struct trial *trial, struct allocation *allocation,
                           struct stand_in *stand_in) {
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < trial->candidate->arg_count; i++) {
        if (is_in(&trial->args[i], allocation)) {
            start = min_u64(start, trial->args[i].buffer->offset);
            end = max_u64(end, trial->args[i].buffer->offset + trial->args[i].buffer->bytes);
        }
    }
    if (start >= end)
        return KILN_OK; /* already replaced */
    const uint64_t base = round_down(start, SLICE_ALIGNMENT);
    stand_in->start = start - base;
    TRY(kiln_buffer_view(&allocation->whole, start - allocation->whole.offset, end - start,
                         &stand_in->original));
    TRY(kiln_buffer_empty(trial->client, end - base, &stand_in->copy));
    for (size_t i = 0; i < trial->candidate->arg_count; i++) {
        if (is_in(&trial->args[i], allocation)) {
            const kiln_buffer *buffer = trial->args[i].buffer;
            TRY(kiln_buffer_view(stand_in->copy, buffer->offset - base, buffer->bytes,
                                 &trial->views[i]));
            trial->args[i].buffer = trial->views[i];
        }
    }
    return KILN_OK;
}

/* Adds stand-ins for what the candidate writes under these options. */
static kiln_status prepare(struct trial *trial, const kiln_launch_options *options) {
    const kiln_candidate *candidate = trial->candidate;
    struct launch launch;
    TRY(launch_prepare(&launch, trial->client, candidate->kernel, &candidate->grid, candidate->args,
                       candidate->arg_count, options));
    if (!launch.variant)
        return KILN_OK;
    struct access accesses[MAX_BINDINGS];
    const size_t count = launch_list_accesses(&launch, accesses, &(bool){false});
    const bool prints = launch.variant->prints;
    variant_release(launch.variant);
    if (prints)
        return error_set(KILN_ERROR_UNSUPPORTED, "kernel %s calls printf, so it cannot be tuned",
                         candidate->kernel->info.name);
    struct stand_in *next = trial->stand_ins;
    for (size_t i = 0; i < count; i++) {
        while (next->original)
            next++;
        if (accesses[i].writes)
            TRY(replace(trial, accesses[i].allocation, next));
    }
    return KILN_OK;
}

static kiln_status run_once(struct trial *trial, const kiln_launch_options *options,
                            uint64_t *out_ns) {
    const kiln_candidate *candidate = trial->candidate;
    for (const struct stand_in *in = trial->stand_ins; in->original; in++)
        TRY(kiln_copy(trial->client, in->copy, in->start, in->original, 0, in->original->bytes));
    kiln_profile *profile = NULL;
    TRY(kiln_profile_start(trial->client, &profile));
    kiln_status status = kiln_launch_with(trial->client, candidate->kernel, candidate->grid,
                                          trial->args, candidate->arg_count, options);
    if (status == KILN_OK)
        status = kiln_profile_elapsed(profile, out_ns);
    kiln_profile_release(profile);
    return status;
}

static kiln_status measure(struct trial *trial, uint64_t *out_ns) {
    const kiln_candidate *candidate = trial->candidate;
    /* A candidate that is quick because it goes astray must not win, even with checks off.
     * Under `contain` the user has said that strays are harmless. */
    const bool unchecked =
        candidate->kernel && candidate->kernel->program->checks == KILN_CHECKS_OFF;
    const kiln_launch_options own = {0}, first = {.checks = unchecked ? KILN_CHECKS_REPORT
                                                                      : KILN_CHECKS_DEFAULT};
    if (candidate->args)
        memcpy(trial->args, candidate->args,
               min_u64(candidate->arg_count, MAX_PARAMETERS) * sizeof(kiln_arg));
    TRY(prepare(trial, &first));
    TRY(prepare(trial, &own));
    uint64_t ns = 0, total_ns = 0;
    TRY(run_once(trial, &first, &ns));
    *out_ns = UINT64_MAX;
    for (int run = 0; run < MIN_RUNS || (run < MAX_RUNS && total_ns < ENOUGH_NS); run++) {
        TRY(run_once(trial, &own, &ns));
        *out_ns = min_u64(*out_ns, ns);
        total_ns += ns;
    }
    return KILN_OK;
}

kiln_status trial_run(kiln_client *client, const kiln_candidate *candidate, uint64_t *out_ns) {
    struct trial trial = {.candidate = candidate};
    TRY(kiln_client_new_stream(client, &trial.client));
    const kiln_status status = measure(&trial, out_ns);
    for (size_t i = 0; i < MAX_PARAMETERS; i++) {
        kiln_buffer_release(trial.views[i]);
        kiln_buffer_release(trial.stand_ins[i].original);
        kiln_buffer_release(trial.stand_ins[i].copy);
    }
    kiln_clear_error(trial.client);
    kiln_client_release(trial.client);
    return status;
}
