// Each work-item makes one pixel. All is done in integers, so every device gives the same bytes.
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define WIDTH ((int)get_global_size(0))
#define HEIGHT ((int)get_global_size(1))
#define AT(x, y) (clamp(y, 0, HEIGHT - 1) * WIDTH + clamp(x, 0, WIDTH - 1))

constant int weights[5] = {1, 4, 6, 4, 1};

// Gives 16 times the average.
kernel void blur_rows(global ushort4 *to, global const uchar4 *from) {
    int4 sum = 0;
    for (int i = 0; i < 5; i++)
        sum += weights[i] * convert_int4(from[AT(X + i - 2, Y)]);
    to[AT(X, Y)] = convert_ushort4(sum);
}

kernel void blur_columns(global uchar4 *to, global const ushort4 *from) {
    int4 sum = 0;
    for (int i = 0; i < 5; i++)
        sum += weights[i] * convert_int4(from[AT(X, Y + i - 2)]);
    to[AT(X, Y)] = convert_uchar4((sum + 128) / 256);
}

// Moves each colour away from its blurred self.
kernel void sharpen(global uchar4 *pixels, global const uchar4 *blurred) {
    const int at = AT(X, Y);
    pixels[at].xyz = convert_uchar3_sat(3 * convert_int3(pixels[at].xyz) - 2 * convert_int3(blurred[at].xyz));
}

// Darkens the corners to half.
kernel void vignette(global uchar4 *pixels) {
    const int at = AT(X, Y), across = 256 * X / WIDTH - 128, down = 256 * Y / HEIGHT - 128;
    const int light = 65536 - across * across - down * down;
    pixels[at].xyz = convert_uchar3(convert_int3(pixels[at].xyz) * light / 65536);
}
