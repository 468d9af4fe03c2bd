// A matrix of small whole numbers, another in each round.
kernel void generate(global float *matrix, uint round) {
    const uint i = get_global_id(0);
    matrix[i] = (i + round) * (i + 1) * 2654435761U >> 30;
}

kernel void accumulate(global float *total, global const float *product) {
    total[get_global_id(0)] += product[get_global_id(0)];
}
