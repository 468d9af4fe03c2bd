// A rank holds a band of the plate's rows, with one more above and below: its neighbours' edges.

// Three burners keep their temperature, and the plate's sides stay cold.
kernel void diffuse(global float *next, global const float *now, int first_row) {
    const int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    const int at = (y + 1) * width + x;
    const float left = x > 0 ? now[at - 1] : 0, right = x < width - 1 ? now[at + 1] : 0;
    float heat = 0.2f * (now[at] + left + right + now[at - width] + now[at + width]);
    for (int burner = 1; burner <= 3; burner++) {
        const int2 away = (int2)(x, first_row + y) - (int2)(burner, burner % 3 + 1) * width / 4;
        if (away.x * away.x + away.y * away.y < 100 * burner)
            heat = 1;
    }
    next[at] = heat;
}

kernel void paint(global uchar4 *pixels, global const float *now) {
    const float heat = now[get_global_id(0)];
    pixels[get_global_id(0)] = convert_uchar4_sat(255 * (float4)(3 * heat, 3 * heat - 1, 3 * heat - 2, 1));
}
