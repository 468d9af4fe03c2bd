/* c = a b for square matrices stored by rows, with n a multiple of each tile's side.
 *
 * A group computes TILE_M x TILE_N of c, and each item ITEM_M x ITEM_N of that in registers, as
 * blocks of 4 x 4 spread over the tile. Slices of a and b, TILE_K deep, pass through two sets of
 * local memory: while one is used, the next slice is on its way to the other. */
#ifndef TILE_M
#define TILE_M 128
#define TILE_N 128
#define TILE_K 8
#define ITEM_M 8
#define ITEM_N 8
#endif

#ifndef LOCAL_POINTER /* CUDA C has no such qualifier */
#define LOCAL_POINTER __local
#endif

#define ROWS (TILE_M / ITEM_M)
#define COLUMNS (TILE_N / ITEM_N)
#define ITEMS (ROWS * COLUMNS)
#define A_LOADS (TILE_M * TILE_K / 4 / ITEMS)
#define B_LOADS (TILE_N * TILE_K / 4 / ITEMS)
#define A_PITCH (TILE_M + 4)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#define FETCH(slice)                                                                               \
    EACH(i, A_LOADS) next_a[i] = a[a_start + i * (ITEMS / (TILE_K / 4)) * pitch + (slice) * (TILE_K / 4)]; \
    EACH(i, B_LOADS) next_b[i] = b[b_start + (i * (ITEMS / (TILE_N / 4)) + (slice) * TILE_K) * pitch]

/* The slice of a is transposed on its way. */
#define PUT(set)                                                                                   \
    EACH(i, A_LOADS) {                                                                             \
        const int at = ((set) * TILE_K + a_column * 4) * A_PITCH + a_row + i * (ITEMS / (TILE_K / 4)); \
        a_floats[at] = next_a[i].x;                                                                \
        a_floats[at + A_PITCH] = next_a[i].y;                                                      \
        a_floats[at + 2 * A_PITCH] = next_a[i].z;                                                  \
        a_floats[at + 3 * A_PITCH] = next_a[i].w;                                                  \
    }                                                                                              \
    EACH(i, B_LOADS) b_tile[(set) * (TILE_K * TILE_N / 4) + item + i * ITEMS] = next_b[i]

#define UNPACK(to, at, vector)                                                                     \
    {                                                                                              \
        const float4 v = vector;                                                                   \
        to[at] = v.x, to[at + 1] = v.y, to[at + 2] = v.z, to[at + 3] = v.w;                        \
    }

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void sgemm(__global const float4 *restrict a, __global const float4 *restrict b,
           __global float4 *restrict c, int n) {
    __local float4 a_tile[2 * TILE_K * A_PITCH / 4];
    __local float4 b_tile[2 * TILE_K * TILE_N / 4];
#define a_floats ((LOCAL_POINTER float *)a_tile)
    const int item = get_local_id(0), pitch = n / 4, slices = n / TILE_K;
    const int top = get_group_id(1) * TILE_M, left = get_group_id(0) * (TILE_N / 4);
    const int a_row = item / (TILE_K / 4), a_column = item % (TILE_K / 4);
    const int a_start = (top + a_row) * pitch + a_column;
    const int b_start = item / (TILE_N / 4) * pitch + left + item % (TILE_N / 4);
    /* Each 32 items cover 4 x 8 blocks, so that they read few different vectors. */
    const int row = item / 32 / (COLUMNS / 8) * 4 + item % 32 / 16 * 2 + item % 2;
    const int column = item / 32 % (COLUMNS / 8) * 8 + item % 16 / 2;

    float sums[ITEM_M][ITEM_N];
    EACH(i, ITEM_M) EACH(j, ITEM_N) sums[i][j] = 0;
    float4 next_a[A_LOADS], next_b[B_LOADS];
    FETCH(0);
    for (int slice = 0; slice < slices; slice++) {
        const int set = slice & 1;
        PUT(set);
        barrier(CLK_LOCAL_MEM_FENCE);
        const int next = min(slice + 1, slices - 1);
        FETCH(next);
        EACH(k, TILE_K) {
            float from_a[ITEM_M], from_b[ITEM_N];
            EACH(i, ITEM_M / 4)
                UNPACK(from_a, 4 * i, a_tile[(set * TILE_K + k) * (A_PITCH / 4) + row + i * ROWS])
            EACH(j, ITEM_N / 4)
                UNPACK(from_b, 4 * j, b_tile[(set * TILE_K + k) * (TILE_N / 4) + column + j * COLUMNS])
            EACH(i, ITEM_M) EACH(j, ITEM_N) sums[i][j] += from_a[i] * from_b[j];
        }
    }
    EACH(i, ITEM_M) EACH(j, ITEM_N / 4) {
        float4 v;
        v.x = sums[i][4 * j], v.y = sums[i][4 * j + 1], v.z = sums[i][4 * j + 2], v.w = sums[i][4 * j + 3];
        c[(top + (row + i / 4 * ROWS) * 4 + i % 4) * pitch + left + column + j * COLUMNS] = v;
    }
}
