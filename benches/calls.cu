// What `warpsim exec` costs a program, by the host's clock: warpsim exec benches/calls.cu
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void touch(int *data) { *data += 1; }

template <class Work> double seconds_each(int times, Work work) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < times; i++) work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / times;
}

int main() {
    const size_t BYTES = 256 << 20;
    std::vector<char> host(BYTES, 1);
    int *device, *managed, number;
    cudaMalloc(&device, BYTES);
    cudaMallocManaged(&managed, BYTES);
    touch<<<1, 1>>>(device);

    printf("call: %.0f us\n", 1e6 * seconds_each(20000, [&] { cudaGetDevice(&number); }));
    printf("launch: %.0f us\n", 1e6 * seconds_each(5000, [&] { touch<<<1, 1>>>(device); }));
    printf("launch on managed memory: %.0f us\n", 1e6 * seconds_each(5000, [&] { touch<<<1, 1>>>(managed); }));
    auto rate = [&](void *to, void *from) {
        return 1e-9 * BYTES / seconds_each(4, [&] { cudaMemcpy(to, from, BYTES, cudaMemcpyDefault); });
    };
    printf("to the device: %.1f GB/s\n", rate(device, host.data()));
    printf("to the host: %.1f GB/s\n", rate(host.data(), device));
}
