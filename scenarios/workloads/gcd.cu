// Stein's greatest common divisor of positive numbers: nested loops whose lengths differ by lane.
extern "C" __global__ void gcd(const unsigned* first, const unsigned* second, unsigned* divisor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned a = first[i], b = second[i], twos = 0;
    while ((a | b) % 2 == 0) a /= 2, b /= 2, twos++;
    while (a % 2 == 0) a /= 2;
    while (b != 0) {
        while (b % 2 == 0) b /= 2;
        unsigned smaller = min(a, b);
        b = max(a, b) - smaller;
        a = smaller;
    }
    divisor[i] = a << twos;
}
