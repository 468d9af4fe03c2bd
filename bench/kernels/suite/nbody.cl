/* The pull of all bodies on each. A body is its position and, in w, its mass. */
__kernel __attribute__((reqd_work_group_size(128, 1, 1)))
void nbody(__global const float4 *restrict bodies, __global float4 *restrict pulls, int n) {
    __local float4 tile[128];
    const int item = get_local_id(0);
    const float4 self = bodies[get_global_id(0)];
    float4 pull = self;
    pull.x = pull.y = pull.z = pull.w = 0;
    for (int start = 0; start < n; start += 128) {
        tile[item] = bodies[start + item];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 128; i++) {
            const float4 other = tile[i];
            const float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
            const float inverse = rsqrt(0.01f + x * x + y * y + z * z);
            const float strength = other.w * inverse * inverse * inverse;
            pull.x += x * strength;
            pull.y += y * strength;
            pull.z += z * strength;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    pulls[get_global_id(0)] = pull;
}
