// y = A x for a sparse matrix in CSR form, a thread to a row. Each thread walks along its own
// lines of `column` and `value`, so it runs well only while L1 keeps them.
extern "C" __global__ void spmv(const int* row_start, const int* column, const float* value, const float* x, float* y, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
#pragma unroll 1
    for (int entry = row_start[row], end = row_start[row + 1]; entry < end; entry++) sum += value[entry] * x[column[entry]];
    y[row] = sum;
}
