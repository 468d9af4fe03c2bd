// The step kernels of side.h, for the Vulkan baseline.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint multiplier = 3;

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
layout(push_constant) uniform Arguments {
    Words state, scratch;
    uint scalar;
};

void main() {
    const uint i = gl_GlobalInvocationID.x;
    const uint value = state.words[i] * multiplier + scalar;
    state.words[i] = value;
    scratch.words[i] = value;
}
