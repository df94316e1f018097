// Six ways for a block to sum an array, each mending a fault of the one before. The steps follow
// Mark Harris's talk "Optimizing Parallel Reduction in CUDA", with shuffles for the last two.
#include "work.cuh"

extern __shared__ int partial[];

__device__ void share(int own) {
    partial[threadIdx.x] = own;
    __syncthreads();
}

__device__ void publish(int sum, int* total) {
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The working threads are spread over all the warps.
extern "C" __global__ void interleaved(const int* values, int* total, int) {
    share(values[thread_index()]);
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        if (threadIdx.x % (2 * gap) == 0) partial[threadIdx.x] += partial[threadIdx.x + gap];
        __syncthreads();
    }
    publish(partial[0], total);
}

// The working threads are neighbours, but their words share banks.
extern "C" __global__ void strided(const int* values, int* total, int) {
    share(values[thread_index()]);
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        unsigned word = 2 * gap * threadIdx.x;
        if (word < blockDim.x) partial[word] += partial[word + gap];
        __syncthreads();
    }
    publish(partial[0], total);
}

__device__ void fold_halves(int own, int* total) {
    share(own);
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    publish(partial[0], total);
}

// Neighbouring threads add neighbouring words.
extern "C" __global__ void sequential(const int* values, int* total, int) {
    fold_halves(values[thread_index()], total);
}

// No thread is idle in the first round.
extern "C" __global__ void add_on_load(const int* values, int* total, int n) {
    fold_halves(values[thread_index()] + values[thread_index() + n / 2], total);
}

__device__ int warp_sum(int own) {
    for (int half = 16; half > 0; half /= 2) own += __shfl_down_sync(~0u, own, half);
    return own;
}

__device__ void fold_warps(int own, int* total) {
    own = warp_sum(own);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x < 32) publish(warp_sum(threadIdx.x < blockDim.x / 32 ? partial[threadIdx.x] : 0), total);
}

// Lanes add through registers, and the block meets at one barrier.
extern "C" __global__ void shuffle(const int* values, int* total, int n) {
    fold_warps(values[thread_index()] + values[thread_index() + n / 2], total);
}

// Threads do most of the sum alone, with several loads in flight.
extern "C" __global__ void many_per_thread(const int* values, int* total, int n) {
    int own = 0;
#pragma unroll 4
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) own += values[i];
    fold_warps(own, total);
}
