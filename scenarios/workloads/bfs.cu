// One level of a breadth-first search, a thread to a node. `more` says whether it reached a new one.
extern "C" __global__ void expand(const int* edge_start, const int* target, int* depth, int* more, int level, int nodes) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node >= nodes || depth[node] != level) return;
#pragma unroll 1
    for (int edge = edge_start[node], end = edge_start[node + 1]; edge < end; edge++) {
        int next = target[edge];
        if (depth[next] < 0) {
            depth[next] = level + 1;
            *more = 1;
        }
    }
}
