/* kiln-sgemm [N]: multiplies two N x N matrices with the tile shape that suits this device. The
 * first run times every shape; later ones find the winner on disk. */
#include "../example.h"
#include "sgemm_cl.h"

/* A group makes a tile of the product, and a work-item a part of that. */
static const struct shape {
    unsigned tile_m, tile_n, tile_k, item_m, item_n;
} shapes[] = {
    {64, 64, 8, 8, 8},    {64, 128, 16, 8, 8},   {128, 128, 8, 8, 8},
    {128, 128, 16, 8, 8}, {128, 128, 16, 16, 8}, {128, 256, 8, 8, 16},
};
enum { SHAPES = sizeof shapes / sizeof *shapes, SAMPLES = 4096 };

static const char usage[] = "usage: kiln-sgemm [N, a multiple of 256 up to 16384]";

static void report(void *context, size_t index, kiln_status status, uint64_t ns) {
    const double n = *(const size_t *)context;
    const struct shape *shape = &shapes[index];
    printf("%3u x %3u x %2u, %2u x %2u an item: ", shape->tile_m, shape->tile_n, shape->tile_k,
           shape->item_m, shape->item_n);
    if (status == KILN_OK)
        printf("%.2f GFLOP/s\n", 2 * n * n * n / ns);
    else
        printf("dropped: %s\n", kiln_last_error());
    fflush(stdout);
}

/* A shape that this device cannot take is left with no kernel, which the tuner drops. */
static kiln_candidate candidate_for(kiln_client *gpu, struct shape shape, size_t n,
                                    const kiln_arg *args, size_t count) {
    char options[128];
    snprintf(options, sizeof options, "-DTILE_M=%u -DTILE_N=%u -DTILE_K=%u -DITEM_M=%u -DITEM_N=%u",
             shape.tile_m, shape.tile_n, shape.tile_k, shape.item_m, shape.item_n);
    kiln_program_desc source = sgemm_cl();
    source.options = options;
    source.checks = KILN_CHECKS_OFF; /* the tuner still runs each shape once with them */
    const unsigned items = shape.tile_m / shape.item_m * (shape.tile_n / shape.item_n);
    kiln_candidate candidate = {
        NULL, kiln_grid2(n / shape.tile_n * items, n / shape.tile_m, items, 1), args, count};
    kiln_program *program;
    check(kiln_program_create_with(gpu, &source, &program));
    if (kiln_program_kernel(program, "sgemm", &candidate.kernel) != KILN_OK)
        printf("%s\n", kiln_last_error());
    kiln_program_release(program);
    return candidate;
}

static size_t multiply(kiln_client *gpu, size_t n, const kiln_arg *args, size_t count) {
    kiln_candidate candidates[SHAPES];
    for (int i = 0; i < SHAPES; i++)
        candidates[i] = candidate_for(gpu, shapes[i], n, args, count);
    char key[32];
    snprintf(key, sizeof key, "sgemm %zu", n);
    size_t winner;
    check(kiln_tune_launch(gpu, key, candidates, SHAPES, report, &n, &winner));
    for (int i = 0; i < SHAPES; i++)
        kiln_kernel_release(candidates[i].kernel);
    return winner;
}

/* The entries are small whole numbers, so every order of adding gives the same sum. */
static void verify(const float *a, const float *b, const float *c, size_t n) {
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        const size_t at = sample * 2654435761U % (n * n);
        float sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += a[at / n * n + k] * b[k * n + at % n];
        require(c[at] == sum, "the product is wrong");
    }
}

int main(int count, char **arguments) {
    const size_t n = number_argument(count, arguments, 1, 1024, 256, 16384, usage);
    require(n % 256 == 0, usage);
    const size_t bytes = n * n * sizeof(float);
    float *host = allocate(3 * bytes);
    for (size_t i = 0; i < 2 * n * n; i++)
        host[i] = (int)(i * i * 0x9e3779b97f4a7c15U >> 60) - 8;

    kiln_client *gpu;
    kiln_buffer *a, *b, *c;
    check(kiln_client_open(NULL, &gpu));
    check(kiln_buffer_create(gpu, host, bytes, &a));
    check(kiln_buffer_create(gpu, host + n * n, bytes, &b));
    check(kiln_buffer_empty(gpu, bytes, &c));
    const struct shape best = shapes[multiply(gpu, n, KILN_ARGS(a, b, c, n))];
    check(kiln_read(gpu, c, 0, host + 2 * n * n, bytes));

    verify(host, host + n * n, host + 2 * n * n, n);
    printf("the best on %s: %u x %u x %u, %u x %u an item\n", kiln_client_device(gpu)->name,
           best.tile_m, best.tile_n, best.tile_k, best.item_m, best.item_n);
    kiln_buffer_release(a);
    kiln_buffer_release(b);
    kiln_buffer_release(c);
    kiln_client_release(gpu);
    free(host);
    return 0;
}
