#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer To { uint to[]; };
layout(binding = 1) uniform From { uint from; };

void main() { to[0] = from; }
