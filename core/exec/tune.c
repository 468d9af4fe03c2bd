/* Choosing among candidates, and remembering the choice: in a small table, and in the disk cache.
 */
#include "exec/capture.h"
#include "exec/trial.h"

#include "base/sized.h"
#include "base/util.h"
#include "cache/cache.h"

#include <math.h>
#include <stdlib.h>

/* The global sizes are left out: the user's key says which problems count as one. */
static struct digest key_of(const struct server *server, const kiln_tuning *tuning) {
    struct digest key = server->device_digest;
    digest_add(&key, tuning->key, strlen(tuning->key));
    digest_add(&key, &tuning->count, sizeof tuning->count);
    digest_add(&key, &tuning->tolerance, sizeof tuning->tolerance);
    for (size_t i = 0; i < tuning->result_count; i++)
        digest_add(&key, &tuning->results[i].type, sizeof tuning->results[i].type);
    for (size_t i = 0; tuning->candidates && i < tuning->count; i++) {
        const kiln_candidate *candidate = &tuning->candidates[i];
        const kiln_kernel *kernel = candidate->kernel;
        digest_add(&key, candidate->grid.local, sizeof candidate->grid.local);
        if (!kernel)
            continue;
        const struct digest source = unit_digest(kernel->program->unit);
        digest_add(&key, &source, sizeof source);
        digest_add(&key, kernel->info.name, strlen(kernel->info.name));
        digest_add(&key, &kernel->program->checks, sizeof kernel->program->checks);
        if (kernel->native)
            digest_add(&key, kernel->native->data, kernel->native->bytes);
    }
    return key;
}

/* Moves the key to the front of its set, and gives that entry. A new key takes the place of the
 * last, and has the index SIZE_MAX. The caller holds the state lock. */
static struct winner *bring_forward(struct server *server, struct digest key) {
    struct winner *set = server->winners[key.low % WINNER_SETS];
    size_t at = 0;
    while (at < WINNERS_IN_SET && memcmp(&set[at].key, &key, sizeof key) != 0)
        at++;
    const struct winner entry = {key, at < WINNERS_IN_SET ? set[at].index : SIZE_MAX};
    memmove(set + 1, set, min_u64(at, WINNERS_IN_SET - 1) * sizeof *set);
    *set = entry;
    return set;
}

static void note(struct server *server, struct digest key, size_t winner) {
    queue_lock(&server->queue);
    bring_forward(server, key)->index = winner;
    queue_unlock(&server->queue);
}

/* These two give SIZE_MAX if there is none. */
static size_t recall(struct server *server, struct digest key) {
    queue_lock(&server->queue);
    const size_t winner = bring_forward(server, key)->index;
    queue_unlock(&server->queue);
    return winner;
}

static size_t load(struct digest key) {
    size_t bytes = 0;
    uint64_t *stored = cache_load(CACHE_TUNING, key, &bytes);
    const size_t winner = stored && bytes == sizeof *stored ? *stored : SIZE_MAX;
    free(stored);
    return winner;
}

static bool ends_tuning(kiln_status status) {
    return status == KILN_ERROR_DEVICE_LOST || status == KILN_ERROR_INTERRUPTED;
}

static kiln_status find_quickest(struct trials *trials, size_t *out_winner) {
    const kiln_tuning *tuning = trials->tuning;
    TRY(capture_refuse(trials->client, "a tuning that must try its candidates"));
    TRY(kiln_sync(trials->client)); /* other work would disturb the times */
    uint64_t best_ns = UINT64_MAX;
    kiln_status first_status = KILN_OK;
    char first_message[FAILURE_MESSAGE_BYTES] = "";
    for (size_t i = 0; i < tuning->count; i++) {
        uint64_t ns = 0;
        const kiln_status status = trials_run(trials, i, &ns);
        if (ends_tuning(status))
            return status;
        if (i == 0) {
            first_status = status;
            snprintf(first_message, sizeof first_message, "%s", error_message());
        }
        if (tuning->progress)
            tuning->progress(tuning->context, i, status, status == KILN_OK ? ns : 0);
        TRY(interrupt_check());
        if (status == KILN_OK && ns < best_ns) {
            best_ns = ns;
            *out_winner = i;
        }
    }
    if (best_ns == UINT64_MAX)
        return error_set(first_status, "all %zu candidates failed; the first: %s", tuning->count,
                         first_message);
    return KILN_OK;
}

/* Whether a stored winner still runs, and agrees with the first candidate that does. */
static kiln_status confirm(struct trials *trials, size_t winner) {
    TRY(kiln_sync(trials->client));
    for (size_t i = 0; i < winner && !trials->has_reference; i++) {
        const kiln_status status = trials_run(trials, i, NULL);
        if (ends_tuning(status))
            return status;
    }
    return trials_run(trials, winner, NULL);
}

/* Whether a launch can take this call's grid and arguments. */
static bool is_ready(kiln_client *client, const kiln_candidate *candidate) {
    struct launch launch;
    if (launch_prepare(&launch, client, candidate->kernel, &candidate->grid, candidate->args,
                       candidate->arg_count, &(kiln_launch_options){0}) != KILN_OK)
        return false;
    variant_release(launch.variant);
    return true;
}

/* A buffer's size. An integer may be a size too, or a counter that is new in every call. So it only
 * gives the greatest power of two that divides it, which is what a candidate's tiles depend on. */
static uint64_t size_in(const kiln_arg *arg) {
    enum { LARGEST_TILE = 1 << 16 };
    if (arg->kind == KILN_ARG_INT || arg->kind == KILN_ARG_UINT)
        return (uint64_t)__builtin_ctzll(arg->as_uint | LARGEST_TILE);
    return arg_buffer(arg) ? kiln_buffer_size(arg_buffer(arg)) : 0;
}

/* Stands for the winner's having agreed with the first candidate, on a problem of these sizes. */
static struct digest proof_key(struct digest key, const kiln_tuning *tuning, size_t winner) {
    const kiln_candidate *candidate = tuning_launch(tuning, winner);
    uint64_t sizes[4 + 2 * MAX_PARAMETERS] = {tuning->revision};
    size_t count = 4;
    for (size_t i = 0; i < tuning->result_count; i++)
        sizes[count++] = kiln_buffer_size(tuning->results[i].buffer);
    for (size_t axis = 0; candidate && axis < candidate->grid.dimensions; axis++)
        sizes[1 + axis] = candidate->grid.global[axis];
    for (size_t i = 0; candidate && i < candidate->arg_count; i++)
        sizes[count++] = size_in(&candidate->args[i]);
    digest_add(&key, sizes, count * sizeof *sizes);
    return key;
}

static kiln_status choose(kiln_client *client, const kiln_tuning *tuning, size_t *out_winner) {
    struct server *server = client->server;
    const struct digest key = key_of(server, tuning);
    size_t winner = recall(server, key);
    *out_winner = winner = winner < tuning->count ? winner : load(key);
    const bool is_known = winner < tuning->count && (!tuning_launch(tuning, winner) ||
                                                     is_ready(client, &tuning->candidates[winner]));
    if (is_known && recall(server, proof_key(key, tuning, winner)) == winner)
        return KILN_OK;

    struct trials trials = {client, tuning};
    kiln_status status = !is_known ? KILN_ERROR_NOT_FOUND
                         : winner  ? confirm(&trials, winner)
                                   : KILN_OK;
    trials_reset(&trials);
    if (status != KILN_OK && !ends_tuning(status)) {
        status = find_quickest(&trials, out_winner);
        trials_reset(&trials);
        if (status == KILN_OK)
            cache_store(CACHE_TUNING, key, &(uint64_t){*out_winner}, sizeof(uint64_t));
    }
    TRY(status);
    note(server, proof_key(key, tuning, *out_winner), *out_winner);
    note(server, key, *out_winner);
    return KILN_OK;
}

static kiln_status check_tuning(const kiln_client *client, const kiln_tuning *tuning) {
    const char *fault =
        !tuning->key                                             ? "key is NULL"
        : !tuning->count || !(tuning->candidates || tuning->run) ? "there are no candidates"
        : tuning->result_count && !tuning->results               ? "results is NULL"
        : tuning->result_count > MAX_PARAMETERS                  ? "there are over 256 results"
        : tuning->run && !tuning->result_count ? "a callback needs the results that it writes"
        : isnan(tuning->tolerance)             ? "the tolerance is NaN"
                                               : NULL;
    if (fault)
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "cannot tune: %s", fault);
    for (size_t i = 0; i < tuning->result_count; i++)
        TRY(buffer_check(&client->server->allocator, "cannot tune", tuning->results[i].buffer, 0,
                         0));
    return KILN_OK;
}

kiln_status kiln_tune_sized(kiln_client *client, const kiln_tuning *tuning, size_t size,
                            size_t *out_winner) {
    REQUIRE_CLIENT(client);
    REQUIRE(tuning);
    kiln_tuning own;
    TRY(sized_take("kiln_tuning", &own, sizeof own, tuning, size));
    TRY(check_tuning(client, &own));
    size_t winner = 0;
    TRY(choose(client, &own, &winner));
    if (out_winner)
        *out_winner = winner;
    const kiln_candidate *best = tuning_launch(&own, winner);
    if (best)
        return kiln_launch(client, best->kernel, best->grid, best->args, best->arg_count);
    kiln_buffer *results[MAX_PARAMETERS];
    for (size_t i = 0; i < own.result_count; i++)
        results[i] = own.results[i].buffer;
    return own.run(own.context, winner, client, results);
}

kiln_status kiln_tune_launch(kiln_client *client, const char *key, const kiln_candidate *candidates,
                             size_t count, kiln_tune_fn *progress, void *context,
                             size_t *out_winner) {
    const kiln_tuning tuning = {key, count, candidates, .progress = progress, .context = context};
    return kiln_tune(client, &tuning, out_winner);
}
