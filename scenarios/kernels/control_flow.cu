// Four shapes of control flow. Over any 4 rounds, every thread of each adds 10 * ARM to x.
#include "work.cuh"

constexpr int ARM = 12;

#define KERNEL(name, ...) \
    extern "C" __global__ void name(float* out, int rounds, float one) { \
        float x = 0; \
        _Pragma("unroll 1") for (int round = 0; round < rounds; round++) __VA_ARGS__; \
        out[thread_index()] = x; \
    }

__device__ void if_else(unsigned choice, float& x, float one) {
    if (choice & 1) work<ARM, 1>(x, one);
    else work<ARM, 4>(x, one);
}

__device__ void nested_ifs(unsigned choice, float& x, float one) {
    if (choice & 1) {
        if (choice & 2) work<ARM, 1>(x, one);
        else work<ARM, 2>(x, one);
    } else {
        if (choice & 2) work<ARM, 3>(x, one);
        else work<ARM, 4>(x, one);
    }
}

__device__ void one_to_four_trips(unsigned choice, float& x, float one) {
    int more = choice & 3;
#pragma unroll 1
    do work<ARM, 1>(x, one);
    while (more-- > 0);
}

// A compiler can prove that all lanes agree in the first.
KERNEL(uniform, if_else(round, x, one))
KERNEL(divergent, if_else(round + threadIdx.x, x, one))
KERNEL(nested, nested_ifs(round + threadIdx.x, x, one))
KERNEL(loop, one_to_four_trips(round + threadIdx.x, x, one))
