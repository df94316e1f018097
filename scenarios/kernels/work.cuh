#pragma once

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// COUNT dependent multiply-adds. With `one` at 1 they add COUNT * STEP, which a scenario can check.
// Being volatile, they stay in the arm of the branch that they are written in.
template <int COUNT, int STEP = 1>
__device__ void work(float& x, float one) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) asm volatile("fma.rn.f32 %0, %0, %1, %2.0;" : "+f"(x) : "f"(one), "n"(STEP));
}
