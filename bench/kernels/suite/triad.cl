__kernel void triad(__global float4 *restrict a, __global const float4 *restrict b,
                    __global const float4 *restrict c, float scale) {
    const size_t i = get_global_id(0);
    a[i] = b[i] + scale * c[i];
}
