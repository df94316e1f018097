// Each thread loads four floats, does `fmas` multiply-adds on each, and stores their sum.
#include "work.cuh"

extern "C" __global__ void iterate(const float4* in, float* out, int fmas, float one) {
    float4 v = in[thread_index()];
#pragma unroll 16
    for (int i = 0; i < fmas; i++) work<1>(v.x, one), work<1>(v.y, one), work<1>(v.z, one), work<1>(v.w, one);
    out[thread_index()] = v.x + v.y + v.z + v.w;
}
