/* Each group adds up its share. A second launch, of one group, adds up their sums. */
__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void reduce(__global const float4 *restrict in, __global float *restrict sums, int share) {
    __local float partial[256];
    const int item = get_local_id(0), start = get_group_id(0) * share;
    float sum = 0;
    for (int i = item; i < share; i += 256) {
        const float4 v = in[start + i];
        sum += (v.x + v.y) + (v.z + v.w);
    }
    partial[item] = sum;
    for (int step = 128; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < step)
            partial[item] += partial[item + step];
    }
    if (item == 0)
        sums[get_group_id(0)] = partial[0];
}
