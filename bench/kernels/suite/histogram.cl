/* Counts bytes, in local memory first. */
__kernel void clear(__global uint *counts) { counts[get_global_id(0)] = 0; }

__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void histogram(__global const uint *restrict words, __global uint *restrict counts, int count) {
    __local uint bins[256];
    const int item = get_local_id(0);
    bins[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < count; i += get_global_size(0)) {
        const uint word = words[i];
        for (int shift = 0; shift < 32; shift += 8)
            atomic_add(&bins[word >> shift & 255], 1u);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[item], bins[item]);
}
