// The transpose of a matrix, in tiles through shared memory. The size is its side.
#include "reference/matrices.h"
#include "workload.h"

constexpr int tile = 32;
constexpr int rowsAtOnce = 8;

static __global__ void transpose(int n, const float *in, float *out) {
  // The extra column puts a column's elements in different banks.
  __shared__ float held[tile][tile + 1];
  const size_t left = size_t(blockIdx.x) * tile;
  const size_t top = size_t(blockIdx.y) * tile;

  for (unsigned y = threadIdx.y; y < tile; y += rowsAtOnce)
    held[y][threadIdx.x] = in[(top + y) * n + left + threadIdx.x];
  __syncthreads();

  for (unsigned y = threadIdx.y; y < tile; y += rowsAtOnce)
    out[(left + y) * n + top + threadIdx.x] = held[threadIdx.x][y];
}

static bool run(int n) {
  const Floats values = fractions(size_t(n) * n, 1);

  const Buffer deviceIn(values);
  const Buffer<float> deviceOut(values.size());
  onDevice([&](cudaStream_t stream) {
    transpose<<<dim3(n / tile, n / tile), dim3(tile, rowsAtOnce), 0, stream>>>(n, deviceIn, deviceOut);
  });

  return matches(deviceOut.read(), transposed(values, n));
}

static const Workload workload("transpose", run, 2048, tile);
