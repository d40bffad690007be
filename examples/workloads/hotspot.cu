// A chip's temperatures, in tiles through shared memory. The size is the chip's side.
#include "reference/heat.h"
#include "workload.h"

/// A block loads a border around the cells that it computes.
constexpr int tile = 16;
constexpr int inner = tile - 2;

static __global__ void heat(int n, const float *power, const float *from, float *to) {
  __shared__ float held[tile][tile];
  const int i = threadIdx.y, j = threadIdx.x;
  const int y = blockIdx.y * inner + i - 1;
  const int x = blockIdx.x * inner + j - 1;

  // A thread beyond the chip's edge loads the nearest cell on it.
  const float own = from[min(max(y, 0), n - 1) * n + min(max(x, 0), n - 1)];
  held[i][j] = own;
  __syncthreads();

  // The threads of the border only load.
  if (i == 0 || i > inner || j == 0 || j > inner || y >= n || x >= n) return;

  const float around = held[i - 1][j] + held[i + 1][j] + held[i][j - 1] + held[i][j + 1];
  to[y * n + x] = own + power[y * n + x] + conduction * (around - 4 * own) - cooling * own;
}

static bool run(int n) {
  const Floats cells = fractions(size_t(n) * n, 1);
  const Floats power = fractions(cells.size(), 2);

  // Each step reads one buffer and writes the other. An even number of steps ends in `even`.
  const Buffer devicePower(power), even(cells);
  const Buffer<float> odd(cells.size());
  onDevice([&](cudaStream_t stream) {
    const dim3 grid(blocksFor(n, inner), blocksFor(n, inner));
    float *from = even;
    float *to = odd;
    for (int step = 0; step < heatSteps; ++step) {
      heat<<<grid, dim3(tile, tile), 0, stream>>>(n, devicePower, from, to);
      std::swap(from, to);
    }
  });

  return matches(even.read(), heated(cells, power, n), 1e-4);
}

static const Workload workload("hotspot", run, 512);
