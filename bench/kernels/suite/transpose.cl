/* Through a tile whose rows are padded, so that its columns lie in different banks. */
__kernel __attribute__((reqd_work_group_size(32, 8, 1)))
void transpose(__global const float *restrict in, __global float *restrict out, int n) {
    __local float tile[32][33];
    const int x = get_local_id(0), y = get_local_id(1);
    const int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    for (int row = 0; row < 32; row += 8)
        tile[y + row][x] = in[(top + y + row) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < 32; row += 8)
        out[(left + y + row) * n + top + x] = tile[x][y + row];
}
