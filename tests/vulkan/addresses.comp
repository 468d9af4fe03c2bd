// A native kernel that takes its buffers as device addresses, among its values.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 8) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
layout(push_constant) uniform Arguments {
    uint factor;
    Words to;
    uint addend;
    uvec4 more;
    Words from;
};

void main() {
    const uint i = gl_GlobalInvocationID.x;
    to.words[i] = factor * from.words[i] + addend + more.w;
}
