/* Kernels that take the SPIR-V emitter down its rarer paths. They are validated, not run. */
typedef struct {
    char tag;
    short code;
    float weight;
    long total;
} record;

typedef struct {
    double values[64];
} large;

constant uchar table[7] = {3, 1, 4, 1, 5, 9, 2};
constant double powers[3] = {1, 1e10, 1e20};

kernel void empty(void) {}

kernel void mixed_widths(global record *records, int n) {
    local record shared[64];
    record own[4];
    const int i = get_local_id(0);
    for (int k = 0; k < 4; k++)
        own[k] = records[i + k];
    ((char *)own)[n] = table[n];
    shared[i] = own[n & 3];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    atomic_add((local int *)&shared[n].weight, shared[63 - i].tag);
    atom_max(&shared[n].total, (long)powers[n]);
    records[i] = shared[i ^ 1];
}

kernel void vectors(global float *data, local float4 *tile, global half *halves) {
    const int i = get_local_id(0);
    tile[i] = vload4(i, data);
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore4(tile[i ^ 1] / tile[i ^ 2] + ((local float *)tile)[i], i, data);
    vstore_half(vload_half(i, halves) * data[i], i, halves);
}

kernel void many_arguments(global double *out, large first, large second, int n) {
    out[get_global_id(0)] = first.values[n] * second.values[63];
}

static int search(global const int *list, int n, int wanted) {
    for (int i = 0; i < n; i++)
        switch (list[i] & 7) {
        case 0: continue;
        case 1: wanted++; /* falls through */
        case 2:
            if (list[i] == wanted)
                return i;
            break;
        default: return -2;
        }
    return -1;
}

kernel void branches(global int *a, global int *b, volatile global int *flag, int n) {
    global int *chosen = n & 1 ? a : b;
    do {
        if (search(chosen, n, *flag) < 0 || (n % 3 && a[n] / n))
            return;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    } while (--n);
    while (true)
        if (atomic_cmpxchg(flag, 0, 1) == 0)
            break;
    printf("%d %f\n", n, 1.5);
}

kernel void subgroups(global int *data) {
    const int i = get_global_id(0);
    data[i] = sub_group_reduce_add(data[i]) + sub_group_scan_inclusive_max(i) + sub_group_any(i > 3);
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
}

#define MATH(name, real, integer)                                                                  \
    kernel void name(global real *x, global integer *n) {                                          \
        const size_t i = get_global_id(0);                                                         \
        x[i] = sin(x[i]) + pow(x[i + 1], x[i + 2]) + fma(x[i], x[0], x[1]) + rint(fmin(x[2], x[3])); \
        n[i] = mul_hi(n[i], n[0]) + clz(n[1]) + popcount(n[2]) + convert_##integer##_sat(x[4]);    \
    }
MATH(single_math, float, int)
MATH(double_math, double, ulong)
