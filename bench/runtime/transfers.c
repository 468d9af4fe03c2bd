/* The rows of bandwidth: to the device and back, and a triad within it. */
#include "rows.h"

#include <stdlib.h>
#include <string.h>

enum { TRANSFER_BYTES = 256 << 20, DEVICE_REPEATS = 20 };

struct transfer {
    const struct side_api *api;
    struct side *side;
    size_t bytes;
    uint64_t *data; /* where the timed transfer reads or writes */
    uint64_t stamp; /* what the device holds */
};

/* A sample in every 32 KiB changes with each upload. The rest is the word's own index. */
enum { SAMPLE_STRIDE = 4096 };

static uint64_t word_at(size_t index, uint64_t stamp) {
    return index * 0x9e3779b97f4a7c15U + (index % SAMPLE_STRIDE ? 0 : stamp);
}

static void write_words(const struct transfer *transfer, size_t stride) {
    for (size_t i = 0; i < transfer->bytes / 8; i += stride)
        transfer->data[i] = word_at(i, transfer->stamp);
}

/* Reads the device's buffer over spoiled data, and checks it. */
static double run_download(void *context, bool is_last) {
    const struct transfer *transfer = context;
    const size_t stride = is_last ? 1 : SAMPLE_STRIDE;
    for (size_t i = 0; i < transfer->bytes / 8; i += stride)
        transfer->data[i] = 1;
    const double start = bench_seconds();
    transfer->api->download(transfer->side, transfer->data);
    const double seconds = bench_seconds() - start;
    for (size_t i = 0; i < transfer->bytes / 8; i += stride)
        if (transfer->data[i] != word_at(i, transfer->stamp))
            bench_fail("a transfer through %s is wrong at byte %zu", transfer->api->backend, 8 * i);
    return seconds;
}

/* The downloads that follow check it. */
static double run_upload(void *context, bool is_last) {
    (void)is_last;
    struct transfer *transfer = context;
    transfer->stamp++;
    write_words(transfer, SAMPLE_STRIDE);
    const double start = bench_seconds();
    transfer->api->upload(transfer->side, transfer->data);
    return bench_seconds() - start;
}

/* Returns the raw API's rate. */
static struct bench_figure measure_direction(const struct session *session,
                                             struct transfer *transfers,
                                             double (*run)(void *, bool), const char *name,
                                             struct targets targets) {
    struct bench_contender contenders[SIDES] = {{run, &transfers[KILN]}, {run, &transfers[RAW]}};
    bench_interleave(contenders, SIDES, session->warm_ups, session->rounds);
    const double gigabytes = (double)transfers->bytes * 1e-9;
    const struct bench_row row = {name, "the API's own copy", "GB/s",
                                  bench_rate(gigabytes, contenders[KILN].seconds),
                                  bench_rate(gigabytes, contenders[RAW].seconds)};
    report_row(session, row, targets);
    return row.baseline;
}

/* ---- On the device ---- */

struct triad {
    kiln_client *client;
    kiln_kernel *kernel;
    kiln_buffer *buffers[3];
    size_t bytes;
    float factor;
};

static const float triad_inputs[2][4] = {{1.25F, -2.5F, 3.75F, 0.375F}, {3, 0.5F, -7.25F, 11}};

static void verify_triad(const struct triad *triad) {
    float *results = bench_allocate(triad->bytes, 1);
    BENCH_KILN(kiln_read(triad->client, triad->buffers[0], 0, results, triad->bytes));
    for (size_t i = 0; i < triad->bytes / sizeof *results; i++)
        if (results[i] != triad_inputs[0][i % 4] + triad->factor * triad_inputs[1][i % 4])
            bench_fail("the triad is wrong at element %zu", i);
    free(results);
}

/* This and run_copy give seconds a byte. */
static double run_triad(void *context, bool is_last) {
    struct triad *triad = context;
    triad->factor++;
    const double start = bench_seconds();
    for (int i = 0; i < DEVICE_REPEATS; i++)
        BENCH_KILN(kiln_launch(
            triad->client, triad->kernel, kiln_grid1(triad->bytes / 16, 0),
            KILN_ARGS(triad->buffers[0], triad->buffers[1], triad->buffers[2], triad->factor)));
    BENCH_KILN(kiln_sync(triad->client));
    const double seconds = bench_seconds() - start;
    if (is_last)
        verify_triad(triad);
    return seconds / (3.0 * DEVICE_REPEATS * (double)triad->bytes);
}

static double run_copy(void *context, bool is_last) {
    (void)is_last;
    const struct transfer *transfer = context;
    const double start = bench_seconds();
    transfer->api->copy_on_device(transfer->side, DEVICE_REPEATS);
    return (bench_seconds() - start) / (2.0 * DEVICE_REPEATS * (double)transfer->bytes);
}

static void measure_triad(const struct session *session, struct transfer *raw) {
    static const char source[] = "__kernel void triad(__global float4 *a, __global const float4 *b,"
                                 "                    __global const float4 *c, float factor) {"
                                 "    const size_t i = get_global_id(0);"
                                 "    a[i] = b[i] + factor * c[i];"
                                 "}";
    struct triad triad = {session->client, build_kernel(session->client, source, "triad"),
                          .bytes = raw->bytes};
    for (int i = 0; i < 3; i++)
        BENCH_KILN(kiln_buffer_empty(triad.client, triad.bytes, &triad.buffers[i]));
    for (int i = 0; i < 2; i++)
        BENCH_KILN(kiln_fill(triad.client, triad.buffers[i + 1], 0, triad.bytes, triad_inputs[i],
                             sizeof triad_inputs[i]));
    struct bench_contender contenders[SIDES] = {{run_triad, &triad}, {run_copy, raw}};
    bench_interleave(contenders, SIDES, session->warm_ups, session->rounds);
    const double target = 1 / 0.9;
    report_row(session,
               (struct bench_row){"float4 triad", "a raw copy on the device", "GB/s",
                                  bench_rate(1e-9, contenders[KILN].seconds),
                                  bench_rate(1e-9, contenders[RAW].seconds)},
               (struct targets){target, target, target});
    for (int i = 0; i < 3; i++)
        kiln_buffer_release(triad.buffers[i]);
    kiln_kernel_release(triad.kernel);
}

void measure_transfers(struct session *session) {
    const size_t bytes = TRANSFER_BYTES / session->shrink;
    struct transfer pageable[SIDES];
    struct transfer pinned[SIDES];
    for (int side = 0; side < SIDES; side++) {
        pageable[side] = (struct transfer){session->apis[side], session->sides[side], bytes,
                                           bench_allocate(bytes, 1)};
        pinned[side] = pageable[side];
        pinned[side].data = session->apis[side]->prepare_transfers(session->sides[side], bytes);
        pinned[side].stamp = 1ULL << 32;
        write_words(&pageable[side], 1);
        write_words(&pinned[side], 1);
    }
    measure_direction(session, pageable, run_upload, "upload 256 MiB, pageable",
                      (struct targets){0.2, 0.33, 0.33});
    measure_direction(session, pageable, run_download, "read 256 MiB, pageable",
                      (struct targets){0.4, 0.4, 0.4});
    const struct targets level = {1.05, 1.05, 1.05};
    measure_direction(session, pinned, run_upload, "upload 256 MiB, pinned", level);
    session->pinned_rate =
        measure_direction(session, pinned, run_download, "read 256 MiB, pinned", level);
    for (int side = 0; side < SIDES; side++)
        free(pageable[side].data);
    measure_triad(session, &pinned[RAW]);
}
