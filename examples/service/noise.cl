// Each step can be undone, so no two positions give the same number.
kernel void noise(global uint *numbers, uint first) {
    uint bits = first + (uint)get_global_id(0);
    bits = (bits ^ bits >> 16) * 0x7feb352dU;
    bits = (bits ^ bits >> 15) * 0x846ca68bU;
    numbers[get_global_id(0)] = bits ^ bits >> 16;
}
