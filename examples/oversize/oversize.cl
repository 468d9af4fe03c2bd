// Stands in for data from a file.
kernel void measure(global int *readings, ulong first) {
    const size_t i = get_global_id(0);
    readings[i] = (first + i) * 0x9e3779b97f4a7c15UL >> 44;
}

// Each work-item keeps a running sum of its own.
kernel void add_up(global long *sums, global const int *readings, uint count) {
    long sum = 0;
    for (uint i = get_global_id(0); i < count; i += get_global_size(0))
        sum += readings[i];
    sums[get_global_id(0)] += sum;
}

kernel void centre(global int *readings, int mean) { readings[get_global_id(0)] -= mean; }
