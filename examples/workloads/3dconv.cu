// A convolution of a cube, with a launch for each plane. The size is the cube's side.
#include "workload.h"

/// A weighted sum of the cell, its eight diagonal neighbours in the planes before and after, and two in its own plane.
__host__ __device__ static float convolved(const float *cell, int n) {
  const float *before = cell - n * n;
  const float *after = cell + n * n;
  return 2 * before[-n - 1] + 4 * before[-n + 1] + 5 * before[n - 1] + 7 * before[n + 1] - 3 * cell[-n] +
         6 * cell[0] - 9 * cell[n] - 8 * after[-n - 1] + 10 * after[-n + 1] + after[n - 1] - after[n + 1];
}

static __global__ void convolve(int n, int z, const float *in, float *out) {
  const int x = threadX(), y = threadY();
  const int at = (z * n + y) * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1) out[at] = convolved(in + at, n);
}

static bool run(int n) {
  const Floats in = fractions(size_t(n) * n * n, 1);
  Floats expected(in.size());

  const Buffer deviceIn(in), deviceOut(expected);
  onDevice([&](cudaStream_t stream) {
    for (int z = 1; z < n - 1; ++z)
      convolve<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, z, deviceIn, deviceOut);
  });

  for (int z = 1; z < n - 1; ++z) {
    for (int y = 1; y < n - 1; ++y) {
      for (int x = 1; x < n - 1; ++x) {
        const int at = (z * n + y) * n + x;
        expected[at] = convolved(&in[at], n);
      }
    }
  }
  return matches(deviceOut.read(), expected, 1e-4);
}

static const Workload workload("3dconv", run, 64, 32);
