/* How much the pool wastes on allocations shaped like a network's training.
 *
 * Weights and their optimiser state live throughout. Each step draws a batch size, keeps a layer's
 * activations on the way forward, and swaps them for gradients on the way back, with short-lived
 * work space in between. Sizes go from 1 KiB to 512 MiB. */
#include "rows.h"

#include <math.h>

enum { LAYERS = 48, STEPS = 40, SMALLEST = 1 << 10, LARGEST = 512 << 20 };
enum { WEIGHTS, MOMENTS, ACTIVATIONS, GRADIENTS, FLOWING, WORK_SPACE, ROLES };

/* Allocates, or for 0 bytes releases. */
typedef void event_fn(void *context, unsigned slot, size_t bytes);

static double uniform(uint64_t *seed) { return next_random(seed) * 0x1p-32; }

static double size_up_to(uint64_t *seed, double largest) {
    return SMALLEST * pow(largest / SMALLEST, sqrt(uniform(seed)));
}

static void play_trace(event_fn *event, void *context) {
#define EVENT(role, layer, bytes) event(context, (role)*LAYERS + (layer), (size_t)(bytes))
    uint64_t seed = 1;
    double weights[LAYERS];
    double activations[LAYERS];
    for (unsigned layer = 0; layer < LAYERS; layer++) {
        weights[layer] = size_up_to(&seed, LARGEST / 8.0);
        activations[layer] = layer == 1 ? LARGEST : size_up_to(&seed, LARGEST);
        EVENT(WEIGHTS, layer, weights[layer]);
        EVENT(MOMENTS, layer, 2 * weights[layer]);
    }
    for (unsigned step = 0; step < STEPS; step++) {
        const double batch = 0.5 + 0.5 * uniform(&seed);
        for (unsigned layer = 0; layer < LAYERS; layer++) {
            EVENT(WORK_SPACE, 0, size_up_to(&seed, 2 * SMALLEST + activations[layer] * batch / 2));
            EVENT(ACTIVATIONS, layer, fmax(SMALLEST, activations[layer] * batch));
            EVENT(WORK_SPACE, 0, 0);
        }
        for (unsigned layer = LAYERS; layer-- > 0;) {
            EVENT(FLOWING, layer, fmax(SMALLEST, activations[layer] * batch));
            EVENT(GRADIENTS, layer, weights[layer]);
            EVENT(ACTIVATIONS, layer, 0);
            if (layer + 1 < LAYERS)
                EVENT(FLOWING, layer + 1, 0);
        }
        EVENT(FLOWING, 0, 0);
        for (unsigned layer = 0; layer < LAYERS; layer++)
            EVENT(GRADIENTS, layer, 0);
    }
    for (unsigned layer = 0; layer < LAYERS; layer++) {
        EVENT(WEIGHTS, layer, 0);
        EVENT(MOMENTS, layer, 0);
    }
#undef EVENT
}

static void print_event(void *out, unsigned slot, size_t bytes) {
    fprintf(out, "%u %zu\n", slot, bytes);
}

void print_trace(FILE *out) { play_trace(print_event, out); }

struct player {
    const struct session *session;
    kiln_buffer *buffers[ROLES * LAYERS];
    double peak_in_use, peak_reserved;
};

static void apply_event(void *context, unsigned slot, size_t bytes) {
    struct player *player = context;
    kiln_client *client = player->session->client;
    if (!bytes) {
        kiln_buffer_release(player->buffers[slot]);
        return;
    }
    BENCH_KILN(kiln_buffer_empty(client, bytes / player->session->shrink, &player->buffers[slot]));
    kiln_memory_stats stats;
    BENCH_KILN(kiln_memory_usage(client, &stats));
    player->peak_in_use = fmax(player->peak_in_use, (double)stats.bytes_in_use);
    player->peak_reserved = fmax(player->peak_reserved, (double)stats.bytes_reserved);
}

void measure_trace(struct session *session) {
    /* The other rows' buffers would count on both sides, and flatter the ratio. */
    kiln_side.close(session->sides[KILN]);
    BENCH_KILN(kiln_memory_cleanup(session->client));
    struct player player = {session};
    play_trace(apply_event, &player);
    const struct bench_figure gibibyte = {0x1p-30, 0x1p-30, 0x1p-30};
    report_row(session,
               (struct bench_row){"peak reserved, training trace", "peak in use", "GiB",
                                  bench_scale(gibibyte, player.peak_reserved),
                                  bench_scale(gibibyte, player.peak_in_use)},
               (struct targets){1.15, 1.15, 1.15});
    session->sides[KILN] = kiln_side.open(kiln_client_device(session->client));
}
