// A histogram of bytes. Each block counts in shared memory, then adds its counts to the whole.
constexpr int BINS = 256;

extern "C" __global__ void histogram(const unsigned char* values, unsigned* counts, int n) {
    __shared__ unsigned own[BINS];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * BINS + threadIdx.x; i < n; i += gridDim.x * BINS) atomicAdd(&own[values[i]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}
