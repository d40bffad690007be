// Reads one word of each line, so that an L2 which fills whole lines fetches four times as much.
__global__ void sample(const int *words, int *out) {
  if (words[(blockIdx.x * blockDim.x + threadIdx.x) * 32] != 0) *out = 1;
}

int main() {
  int *words;
  cudaMalloc(&words, 8 << 20);
  sample<<<256, 256>>>(words, words);
  return cudaDeviceSynchronize();
}
