// A sum: each thread adds its share, a tree in shared memory adds the block's, and an atomic the rest.
constexpr int THREADS = 256;

extern "C" __global__ void sum(const int* values, int* total, int n) {
    __shared__ int partial[THREADS];
    int own = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) own += values[i];
    partial[threadIdx.x] = own;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}
