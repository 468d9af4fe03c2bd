/* kiln-filter IN.png OUT.png: a chain of four kernels sharpens a picture and darkens its corners.
 * The picture goes to the device once and comes back once. */
#include "../example.h"
#include "filter_cl.h"

#include <png.h>

enum { CHANNELS = 4, ALPHA = 3, MAX_SIDE = 16384 };

static void run_stage(kiln_client *gpu, const png_image *image, const char *name,
                      const kiln_arg *args, size_t count) {
    kiln_kernel *kernel = load_kernel(gpu, filter_cl(), name);
    check(kiln_launch(gpu, kernel, kiln_grid2(image->width, image->height, 0, 0), args, count));
    kiln_kernel_release(kernel); /* the launch keeps what it needs */
}

static void filter(const png_image *image, const uint8_t *in, uint8_t *out, size_t bytes) {
    kiln_client *gpu;
    kiln_buffer *pixels, *rows, *blurred;
    check(kiln_client_open(NULL, &gpu));
    check(kiln_buffer_create(gpu, in, bytes, &pixels));
    check(kiln_buffer_empty(gpu, bytes * sizeof(uint16_t), &rows));
    check(kiln_buffer_empty(gpu, bytes, &blurred));

    run_stage(gpu, image, "blur_rows", KILN_ARGS(rows, pixels));
    run_stage(gpu, image, "blur_columns", KILN_ARGS(blurred, rows));
    run_stage(gpu, image, "sharpen", KILN_ARGS(pixels, blurred));
    run_stage(gpu, image, "vignette", KILN_ARGS(pixels));
    check(kiln_read(gpu, pixels, 0, out, bytes));

    kiln_buffer_release(pixels);
    kiln_buffer_release(rows);
    kiln_buffer_release(blurred);
    kiln_client_release(gpu);
}

static int clamp(int value, int most) { return value < 0 ? 0 : value > most ? most : value; }

/* The whole chain on the host, for one byte. */
static int expected(const uint8_t *in, int width, int height, int index) {
    static const int weights[] = {1, 4, 6, 4, 1};
    const int channel = index % CHANNELS, x = index / CHANNELS % width,
              y = index / CHANNELS / width;
    if (channel == ALPHA)
        return in[index];
    int sum = 128;
    for (int i = 0; i < 25; i++) {
        const int pixel =
            clamp(y + i / 5 - 2, height - 1) * width + clamp(x + i % 5 - 2, width - 1);
        sum += weights[i / 5] * weights[i % 5] * in[pixel * CHANNELS + channel];
    }
    const int across = 256 * x / width - 128, down = 256 * y / height - 128;
    return clamp(3 * in[index] - 2 * (sum / 256), 255) * (65536 - across * across - down * down) /
           65536;
}

static void check_png(bool succeeded, const png_image *image, const char *path) {
    if (!succeeded)
        check(kiln_fail(KILN_ERROR_IO, "%s: %s", path, image->message));
}

int main(int count, char **arguments) {
    require(count == 3, "usage: kiln-filter IN.png OUT.png");
    png_image image = {.version = PNG_IMAGE_VERSION};
    check_png(png_image_begin_read_from_file(&image, arguments[1]), &image, arguments[1]);
    require(image.width <= MAX_SIDE && image.height <= MAX_SIDE, "a side is over 16384 pixels");
    image.format = PNG_FORMAT_RGBA;
    const size_t bytes = PNG_IMAGE_SIZE(image);
    uint8_t *in = allocate(bytes), *out = allocate(bytes);
    check_png(png_image_finish_read(&image, NULL, in, 0, NULL), &image, arguments[1]);

    filter(&image, in, out, bytes);

    for (size_t i = 0; i < bytes; i++)
        require(out[i] == expected(in, image.width, image.height, i),
                "the host gets another picture");
    check_png(png_image_write_to_file(&image, arguments[2], 0, out, 0, NULL), &image, arguments[2]);
    printf("%u x %u pixels, the same as on the host\n", image.width, image.height);
    free(in);
    free(out);
    return 0;
}
