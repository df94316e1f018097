// A thread to a pixel, with the usual guard for blocks that hang over the edge.
extern "C" __global__ void brighten(float* image, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) image[y * width + x] += 1;
}
