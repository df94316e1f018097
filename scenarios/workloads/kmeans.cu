// The assignment step of k-means, a thread to a point. A thread reads its point again for each
// centre, which is cheap only while L1 holds the points of all the warps that are running.
extern "C" __global__ void assign(const float* points, const float* centres, int* nearest, int n, int features, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float least = INFINITY;
    int best = 0;
#pragma unroll 1
    for (int centre = 0; centre < k; centre++) {
        float distance = 0;
#pragma unroll 4
        for (int f = 0; f < features; f++) {
            float difference = points[i * features + f] - centres[centre * features + f];
            distance += difference * difference;
        }
        if (distance < least) least = distance, best = centre;
    }
    nearest[i] = best;
}
