__kernel void mandelbrot(__global int *counts, int n, int limit) {
    const int x = get_global_id(0), y = get_global_id(1);
    const float left = 3.0f * x / n - 2.25f, top = 3.0f * y / n - 1.5f;
    float real = 0, imaginary = 0;
    int count = 0;
    while (count < limit && real * real + imaginary * imaginary <= 4) {
        const float next = real * real - imaginary * imaginary + left;
        imaginary = 2 * real * imaginary + top;
        real = next;
        count++;
    }
    counts[y * n + x] = count;
}
