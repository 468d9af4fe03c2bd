// The same with descriptors, and with a group size that the launch chooses.
#version 460

layout(local_size_x_id = 7) in;
layout(binding = 0) buffer To { uint to[]; };
layout(binding = 1) readonly buffer From { uint from[]; };
layout(push_constant) uniform Arguments {
    uint factor, addend;
    uvec4 more;
};

void main() {
    const uint i = gl_GlobalInvocationID.x;
    to[i] = factor * from[i] + addend + more.w;
}
