/* An inclusive prefix sum in three launches: the total of each block, the start of each block, and
 * the sums within it. A block is ROUNDS * 256 vectors. */
#define ROUNDS 4
#define GROUP __attribute__((reqd_work_group_size(256, 1, 1)))

/* Turns each item's `sum` into the sum up to and including its own, and leaves those in `sums`. */
#define SCAN_GROUP(sums, item, sum)                                                                \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    sums[item] = sum;                                                                              \
    for (int step = 1; step < 256; step *= 2) {                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if (item >= step)                                                                          \
            sum += sums[item - step];                                                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        sums[item] = sum;                                                                          \
    }                                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE)

__kernel GROUP void add_blocks(__global const uint4 *restrict in, __global uint *restrict totals) {
    __local uint sums[256];
    const int item = get_local_id(0), block = get_group_id(0);
    uint sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const uint4 v = in[(block * ROUNDS + round) * 256 + item];
        sum += v.x + v.y + v.z + v.w;
    }
    SCAN_GROUP(sums, item, sum);
    if (item == 255)
        totals[block] = sum;
}

__kernel GROUP void start_blocks(__global const uint *restrict totals,
                                 __global uint *restrict starts, int share) {
    __local uint sums[256];
    const int item = get_local_id(0);
    uint own = 0;
    for (int i = 0; i < share; i++)
        own += totals[item * share + i];
    uint sum = own;
    SCAN_GROUP(sums, item, sum);
    sum -= own;
    for (int i = 0; i < share; i++) {
        starts[item * share + i] = sum;
        sum += totals[item * share + i];
    }
}

__kernel GROUP void scan_blocks(__global const uint4 *restrict in,
                                __global const uint *restrict starts, __global uint4 *restrict out) {
    __local uint sums[256];
    const int item = get_local_id(0), block = get_group_id(0);
    uint carry = starts[block];
    for (int round = 0; round < ROUNDS; round++) {
        const int i = (block * ROUNDS + round) * 256 + item;
        uint4 v = in[i];
        const uint own = v.x + v.y + v.z + v.w;
        uint sum = own;
        SCAN_GROUP(sums, item, sum);
        v.x += carry + sum - own;
        v.y += v.x;
        v.z += v.y;
        v.w += v.z;
        out[i] = v;
        carry += sums[255];
    }
}
