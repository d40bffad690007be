// One program for all five protections: the host makes records, the GPU replaces each with a token that a secret
// key chooses, and the host checks the tokens.
//
//   parapet-cc -O2 -fparapet=softvn tokenise.cu -o tokenise
//   parapet run --gpus 4 --set host=softvn-cpu
//       --protect softvn,gpushield,ghostleg-key,common-counters,otp-dynamic,batching -- ./tokenise [RECORDS]
#include <cstdio>
#include <cstdlib>
#include <parapet/secret.h>

constexpr unsigned tokens = 256;
constexpr unsigned key = 0x5A;

__host__ __device__ static unsigned tokenFor(unsigned index) { return index * 2654435761U; }

__global__ void makeTable(unsigned *table) { table[threadIdx.x] = tokenFor(threadIdx.x); }

/// The key decides which entry of the table a thread reads, so the load's address is secret. The token is not.
__global__ void tokenise(PARAPET_SECRET const unsigned *secret, const unsigned *table, const unsigned *in,
                         unsigned *out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = PARAPET_DECLASSIFY(table[(in[i] ^ *secret) % tokens]);
}

int main(int argc, char **argv) {
  const int count = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 1 << 18;
  if (count < 1) {
    std::fprintf(stderr, "usage: %s [RECORDS]\n", argv[0]);
    return 2;
  }

  const size_t bytes = count * sizeof(unsigned);
  auto *records = static_cast<unsigned *>(std::malloc(bytes));
  auto *results = static_cast<unsigned *>(std::malloc(bytes));
  for (int i = 0; i < count; ++i) records[i] = tokenFor(i) >> 16;

  unsigned *secret, *table, *in, *out;
  cudaMalloc(&secret, sizeof key);
  cudaMalloc(&table, tokens * sizeof(unsigned));
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(secret, &key, sizeof key, cudaMemcpyHostToDevice);
  cudaMemcpy(in, records, bytes, cudaMemcpyHostToDevice);

  makeTable<<<1, tokens>>>(table);
  tokenise<<<(count + 255) / 256, 256>>>(secret, table, in, out, count);
  const cudaError_t error = cudaMemcpy(results, out, bytes, cudaMemcpyDeviceToHost);

  unsigned wrong = 0;
  for (int i = 0; i < count; ++i) wrong += results[i] != tokenFor((records[i] ^ key) % tokens);

  std::puts(error == cudaSuccess && wrong == 0 ? "PASS" : "FAIL");
  return error != cudaSuccess || wrong != 0;
}
