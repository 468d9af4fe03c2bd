/* Renders one picture with one kernel on every device, and says how long each took and whether they
 * agree.
 *
 *     kiln-demo OUT.png [WIDTH] */
#include "../example.h"
#include "pottery_cl.h"

#include <png.h>
#include <time.h>

enum { MAX_DEVICES = 64, CHANNELS = 4 };

/* Devices round differently, which moves a channel by a step, and now and then takes a ray past an
 * edge that it would have hit. */
enum { CHANNEL_TOLERANCE = 2, STRAY_PIXELS_PER_MILLION = 1000 };

struct picture {
    int width, height;
    size_t bytes;
    unsigned char *pixels;
    double first_ms, again_ms;
};

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool draw(kiln_client *client, kiln_kernel *kernel, kiln_buffer *buffer,
                 struct picture *picture, double *out_ms) {
    const double start = now_ms();
    const bool drawn =
        kiln_launch(client, kernel, kiln_grid2(picture->width, picture->height, 0, 0),
                    KILN_ARGS(buffer, picture->width, picture->height)) == KILN_OK &&
        kiln_read(client, buffer, 0, picture->pixels, picture->bytes) == KILN_OK;
    *out_ms = now_ms() - start;
    return drawn;
}

static bool render(const char *selector, struct picture *picture) {
    const kiln_program_desc source = pottery_cl();
    kiln_client *client = NULL;
    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    kiln_buffer *buffer = NULL;
    const bool rendered = kiln_client_open(selector, &client) == KILN_OK &&
                          kiln_program_create_with(client, &source, &program) == KILN_OK &&
                          kiln_program_kernel(program, "pottery", &kernel) == KILN_OK &&
                          kiln_buffer_empty(client, picture->bytes, &buffer) == KILN_OK &&
                          draw(client, kernel, buffer, picture, &picture->first_ms) &&
                          draw(client, kernel, buffer, picture, &picture->again_ms);
    if (!rendered)
        fprintf(stderr, "%s: %s\n", selector, kiln_last_error());
    kiln_buffer_release(buffer);
    kiln_kernel_release(kernel);
    kiln_program_release(program);
    kiln_client_release(client);
    return rendered;
}

static size_t count_stray_pixels(const struct picture *a, const struct picture *b) {
    size_t count = 0;
    for (size_t pixel = 0; pixel < a->bytes; pixel += CHANNELS) {
        bool stray = false;
        for (size_t i = pixel; i < pixel + CHANNELS; i++)
            stray |= abs(a->pixels[i] - b->pixels[i]) > CHANNEL_TOLERANCE;
        count += stray;
    }
    return count;
}

static bool save(const struct picture *picture, const char *path) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = picture->width,
                       .height = picture->height,
                       .format = PNG_FORMAT_RGBA};
    if (png_image_write_to_file(&image, path, 0, picture->pixels, 0, NULL))
        return true;
    fprintf(stderr, "cannot write %s: %s\n", path, image.message);
    return false;
}

/* The first device that works draws the reference. */
static bool render_everywhere(struct picture *reference, struct picture *other, const char *path) {
    const kiln_device_info *devices[MAX_DEVICES];
    size_t count = 0;
    check(kiln_device_list("all", devices, MAX_DEVICES, &count));
    printf("%-10s %14s %12s\n", "device", "with compiling", "again");
    bool agree = true, has_reference = false;
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++) {
        struct picture *picture = has_reference ? other : reference;
        fflush(stdout);
        if (!render(devices[i]->selector, picture)) {
            agree = false;
            continue;
        }
        printf("%-10s %11.1f ms %9.1f ms  ", devices[i]->selector, picture->first_ms,
               picture->again_ms);
        const size_t strays = count_stray_pixels(picture, reference);
        const bool close = strays * 1000000 <= picture->bytes / CHANNELS * STRAY_PIXELS_PER_MILLION;
        if (has_reference)
            printf("%s (%zu pixels differ)\n", close ? "agrees" : "DISAGREES", strays);
        else
            puts("the reference");
        agree = agree && close;
        has_reference = true;
    }
    if (!has_reference || !save(reference, path))
        return false;
    printf("\n%s The picture is %s.\n", agree ? "All devices agree." : "Not all devices agree.",
           path);
    return agree;
}

int main(int argc, char **argv) {
    static const char usage[] = "usage: kiln-demo OUT.png [WIDTH, from 2 to 8192]";
    require(argc == 2 || argc == 3, usage);
    const int width = (int)number_argument(argc, argv, 2, 768, 2, 8192, usage);
    struct picture reference = {.width = width, .height = width / 2};
    reference.bytes = (size_t)reference.width * reference.height * CHANNELS;
    struct picture other = reference;
    reference.pixels = allocate(reference.bytes);
    other.pixels = allocate(other.bytes);
    const bool agree = render_everywhere(&reference, &other, argv[1]);
    free(reference.pixels);
    free(other.pixels);
    return agree ? 0 : 1;
}
