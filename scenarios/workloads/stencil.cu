// One step of heat diffusion on a grid whose edges wrap around. Neighbours share lines of L1.
extern "C" __global__ void diffuse(const float* now, float* next, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int left = x == 0 ? width - 1 : x - 1, right = x == width - 1 ? 0 : x + 1;
    int up = y == 0 ? height - 1 : y - 1, down = y == height - 1 ? 0 : y + 1;
    float around = now[y * width + left] + now[y * width + right] + now[up * width + x] + now[down * width + x];
    next[y * width + x] = 0.5f * now[y * width + x] + 0.125f * around;
}
