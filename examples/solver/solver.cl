// The steps of the conjugate-gradient method. Scalars live in buffers, so the host need not see them.

// The five-point Laplacian, with zeros beyond the edges.
kernel void apply(global float *to, global const float *from, int side) {
    const int i = get_global_id(0), x = i % side, y = i / side;
    to[i] = 4 * from[i] - (x > 0 ? from[i - 1] : 0) - (x < side - 1 ? from[i + 1] : 0) -
            (y > 0 ? from[i - side] : 0) - (y < side - 1 ? from[i + side] : 0);
}

// Each group gives one part of the dot product. A single group gives it whole.
kernel void dot_parts(global float *parts, global const float *a, global const float *b, int count,
                      local float *sums) {
    const int item = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < count; i += get_global_size(0))
        sum += a[i] * b[i];
    sums[item] = sum;
    for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < width)
            sums[item] += sums[item + width];
    }
    if (item == 0)
        parts[get_group_id(0)] = sums[0];
}

// Once the solution is exact, both are zero.
float ratio(float a, float b) { return b > 0 ? a / b : 0; }

kernel void advance(global float *solution, global float *residual, global const float *direction,
                    global const float *applied, global const float *norm, global const float *curvature) {
    const size_t i = get_global_id(0);
    const float distance = ratio(*norm, *curvature);
    solution[i] += distance * direction[i];
    residual[i] -= distance * applied[i];
}

kernel void turn(global float *direction, global const float *residual, global const float *norm,
                 global const float *old_norm) {
    const size_t i = get_global_id(0);
    direction[i] = residual[i] + ratio(*norm, *old_norm) * direction[i];
}
