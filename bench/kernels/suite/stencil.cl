/* One step of heat diffusion. The border stays as it is. */
__kernel void stencil(__global const float *restrict in, __global float *restrict out, int n) {
    const int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    else
        out[i] = in[i];
}
