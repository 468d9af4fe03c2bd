// A device copy for the Vulkan baseline: vkCmdCopyBuffer is far slower than the memory.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 256) in;
layout(buffer_reference, buffer_reference_align = 16) buffer Vectors { uvec4 vectors[]; };
layout(push_constant) uniform Arguments { Vectors to, from; };

void main() {
    const uint i = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 256 + gl_GlobalInvocationID.x;
    to.vectors[i] = from.vectors[i];
}
