// A small kernel in which every `every`th thread prints, or none if that is 0.
#include <cstdio>

#include "work.cuh"

extern "C" __global__ void twice(float* values, int every) {
    int i = thread_index();
    values[i] *= 2;
    if (every > 0 && i % every == 0) printf("%d\n", i);
}
