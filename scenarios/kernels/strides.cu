// Neighbouring threads read words that are `stride` apart.
#include "work.cuh"

constexpr int READS = 16;

extern "C" __global__ void from_global(const float* in, float* out, int stride) {
    float sum = 0;
    for (int read = 0; read < READS; read++) sum += in[(read * gridDim.x * blockDim.x + thread_index()) * stride];
    out[thread_index()] = sum;
}

extern "C" __global__ void from_shared(const float*, float* out, int stride) {
    constexpr int WORDS = 2048, ROUNDS = 16;
    __shared__ volatile float tile[WORDS];
    for (int word = threadIdx.x; word < WORDS; word += blockDim.x) tile[word] = 1.0f / ROUNDS;
    __syncthreads();
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        for (int read = 0; read < READS; read++) sum += tile[threadIdx.x % 32 * stride + round * READS + read];
    }
    out[thread_index()] = sum;
}
