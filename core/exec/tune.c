/* Choosing among candidates, and remembering the choice: in a small table, and in the disk cache.
 */
#include "exec/trial.h"

#include "base/util.h"
#include "cache/cache.h"

#include <stdlib.h>

/* A tuning entry of the cache. */
enum { RESULT_VERSION = 1 };
struct result {
    uint32_t version, winner;
};

/* The global sizes are left out: the user's key says which problems count as one. */
static struct digest key_of(const struct server *server, const char *name,
                            const kiln_candidate *candidates, size_t count) {
    struct digest key = server->device_digest;
    digest_add(&key, name, strlen(name));
    for (size_t i = 0; i < count; i++) {
        const kiln_kernel *kernel = candidates[i].kernel;
        digest_add(&key, candidates[i].grid.local, sizeof candidates[i].grid.local);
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

static void note(struct server *server, struct digest key, size_t winner) {
    queue_lock(&server->queue);
    server->winners[key.low % COUNT_OF(server->winners)] = (struct winner){key, winner};
    queue_unlock(&server->queue);
}

/* SIZE_MAX if there is none. */
static size_t recall(struct server *server, struct digest key) {
    queue_lock(&server->queue);
    const struct winner known = server->winners[key.low % COUNT_OF(server->winners)];
    queue_unlock(&server->queue);
    if (known.key.low == key.low && known.key.high == key.high)
        return known.index;
    size_t bytes = 0;
    struct result *result = cache_load(CACHE_TUNING, key, &bytes);
    const size_t winner = result && bytes == sizeof *result && result->version == RESULT_VERSION
                              ? result->winner
                              : SIZE_MAX;
    free(result);
    note(server, key, winner);
    return winner;
}

static kiln_status find_quickest(kiln_client *client, const kiln_candidate *candidates,
                                 size_t count, kiln_tune_fn *progress, void *context,
                                 size_t *out_winner) {
    TRY(kiln_sync(client)); /* other work would disturb the times */
    uint64_t best_ns = UINT64_MAX;
    kiln_status first_status = KILN_OK;
    char first_message[FAILURE_MESSAGE_BYTES] = "";
    for (size_t i = 0; i < count; i++) {
        uint64_t ns = 0;
        const kiln_status status = trial_run(client, &candidates[i], &ns);
        if (status == KILN_ERROR_DEVICE_LOST)
            return status;
        if (i == 0) {
            first_status = status;
            snprintf(first_message, sizeof first_message, "%s", error_message());
        }
        if (progress)
            progress(context, i, status, status == KILN_OK ? ns : 0);
        if (status == KILN_OK && ns < best_ns) {
            best_ns = ns;
            *out_winner = i;
        }
    }
    if (best_ns == UINT64_MAX)
        return error_set(first_status, "all %zu candidates failed; the first: %s", count,
                         first_message);
    return KILN_OK;
}

static kiln_status prepare(struct launch *launch, kiln_client *client,
                           const kiln_candidate *candidate) {
    return launch_prepare(launch, client, candidate->kernel, &candidate->grid, candidate->args,
                          candidate->arg_count, &(kiln_launch_options){0});
}

kiln_status kiln_tune_launch(kiln_client *client, const char *key, const kiln_candidate *candidates,
                             size_t count, kiln_tune_fn *progress, void *context,
                             size_t *out_winner) {
    REQUIRE_CLIENT(client);
    REQUIRE(key);
    REQUIRE(candidates);
    if (!count)
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "kiln_tune_launch: there are no candidates");
    const struct digest digest = key_of(client->server, key, candidates, count);
    size_t winner = recall(client->server, digest);
    struct launch launch;
    if (winner >= count || prepare(&launch, client, &candidates[winner]) != KILN_OK) {
        TRY(find_quickest(client, candidates, count, progress, context, &winner));
        note(client->server, digest, winner);
        cache_store(CACHE_TUNING, digest, &(struct result){RESULT_VERSION, (uint32_t)winner},
                    sizeof(struct result));
        TRY(prepare(&launch, client, &candidates[winner]));
    }
    if (out_winner)
        *out_winner = winner;
    const kiln_status status = launch_run(&launch, client, NULL);
    variant_release(launch.variant);
    return status;
}
