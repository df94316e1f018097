// The latency of a load, as it is measured on hardware: each load gives the address of the next.
constexpr int LINE = 16;  // elements in 128 bytes

extern "C" __global__ void chase(unsigned long long* chain, int lines, int hops, long long* result) {
    // The whole block reads every line once, so that the caches hold what they can.
    unsigned long long at = 0;
    for (int line = threadIdx.x; line < lines; line += blockDim.x) at |= chain[line * LINE] % LINE;
    if (__syncthreads_or(at) || threadIdx.x != 0) return;

    long long start = clock64();
#pragma unroll 8
    for (int hop = 0; hop < hops; hop++) at = chain[at];
    result[0] = at;
    result[1] = clock64() - start;
}
