/* A matrix in compressed rows times a vector, one row for each work-item. */
__kernel void spmv(__global const int *restrict starts, __global const int *restrict columns,
                   __global const float *restrict values, __global const float *restrict x,
                   __global float *restrict y) {
    const int row = get_global_id(0);
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++)
        sum += values[i] * x[columns[i]];
    y[row] = sum;
}
