/* One group for each row. */
#define COMBINE(partial, item, value, combined)                                                    \
    partial[item] = value;                                                                         \
    for (int step = 128; step > 0; step /= 2) {                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if (item < step)                                                                           \
            partial[item] = value = combined;                                                      \
    }                                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    value = partial[0]

__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void softmax(__global const float *restrict in, __global float *restrict out, int width) {
    __local float peaks[256];
    __local float sums[256];
    const int item = get_local_id(0);
    in += get_group_id(0) * width;
    out += get_group_id(0) * width;
    float peak = in[0], sum = 0;
    for (int i = item; i < width; i += 256)
        peak = fmax(peak, in[i]);
    COMBINE(peaks, item, peak, fmax(peak, peaks[item + step]));
    for (int i = item; i < width; i += 256)
        sum += exp(in[i] - peak);
    COMBINE(sums, item, sum, sum + sums[item + step]);
    const float scale = 1 / sum;
    for (int i = item; i < width; i += 256)
        out[i] = exp(in[i] - peak) * scale;
}
