// Two jobs on the same arrays: one in which the elements are independent, and one in which they are not.
#include "work.cuh"

extern "C" __global__ void add(const float* a, const float* b, float* c, int n) {
    int i = thread_index();
    if (i < n) c[i] = a[i] + b[i];
}

// A clamped filter: each value needs the one before it, so one thread does it all.
extern "C" __global__ void recur(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
    float last = 0;
#pragma unroll 8
    for (int i = 0; i < n; i++) c[i] = last = fminf(last * a[i] + b[i], 100);
}
