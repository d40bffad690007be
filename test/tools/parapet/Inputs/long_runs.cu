// Programs to interrupt. Each prints a line once it is under way.
#include <cstdio>
#include <string>

__global__ void brief(int *words) { words[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void announce() { printf("under way\n"); }

__global__ void endless(volatile unsigned long long *counter) {
  counter[1] = 1;
  printf("under way\n");
  while (true) *counter = *counter + 1;
}

__global__ void chatter() { printf("block %d\n", blockIdx.x); }

int main(int, char **argv) {
  const std::string what = argv[1];
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  int *words;
  cudaMalloc(&words, what == "one" ? 8 : 1 << 24);

  for (int i = 0; what == "many" && i < 4000; ++i) {
    if (i == 3) announce<<<1, 1>>>();
    brief<<<1 << 14, 256>>>(words);
  }
  if (what == "one") endless<<<1, 1>>>(reinterpret_cast<unsigned long long *>(words));
  if (what == "chatter") chatter<<<100000, 1>>>();
  return cudaDeviceSynchronize();
}
