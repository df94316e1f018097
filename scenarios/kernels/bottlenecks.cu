// One kernel for each usual reason to be slow. Each copies `in` to `out` by a detour, with `one` at 1.
#include "work.cuh"

#define KERNEL extern "C" __global__ void

// Each load's address comes from the load before.
KERNEL chase(const float* in, float* out, int rounds, float one) {
    int i = thread_index(), at = i;
    for (int round = 0; round < rounds; round++)
        at += (in[at] >= 0) * gridDim.x * blockDim.x;
    out[i] = in[at];
}

KERNEL copy(const float* in, float* out, int rounds, float one) {
    int i = thread_index();
    reinterpret_cast<float4*>(out)[i] = reinterpret_cast<const float4*>(in)[i];
}

KERNEL doubles(const float* in, float* out, int rounds, float one) {
    int i = thread_index();
    double x = in[i];
    for (int round = 0; round < rounds; round++)
        x = x * one + 1;
    out[i] = x - rounds;
}

KERNEL branches(const float* in, float* out, int rounds, float one) {
    int i = thread_index();
    float x = in[i];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (i % 32 < 10) {
            work<12, 1>(x, one);
            x -= 12;
        } else if (i % 2 == 0) {
            work<12, 2>(x, one);
            x -= 24;
        } else {
            work<12, 3>(x, one);
            x -= 36;
        }
    }
    out[i] = x;
}

// A warp's lanes walk along 32 different rows, so all are in the same bank.
KERNEL columns(const float* in, float* out, int rounds, float one) {
    __shared__ volatile float tile[128][32];
    int i = thread_index();
    float x = in[i];
    for (int round = 0; round < rounds; round++) {
        tile[threadIdx.x][round % 32] = x;
        x = tile[threadIdx.x][round % 32];
    }
    out[i] = x;
}

// One warp works at a time, while the block waits for it.
KERNEL relay(const float* in, float* out, int rounds, float one) {
    int i = thread_index();
    float x = in[i];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x / 32 == round) {
            work<128>(x, one);
            x -= 128;
        }
        __syncthreads();
    }
    out[i] = x;
}
