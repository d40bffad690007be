// y = alpha A x + beta B x. The size is the matrices' side.
#include "workload.h"

/// A thread walks along a row, so each of a warp's loads touches 32 lines.
static __global__ void gesummv(int n, float alpha, float beta, const float *a, const float *b, const float *x,
                               float *y) {
  const int row = threadX();
  if (row >= n) return;
  float first = 0, second = 0;
  for (int j = 0; j < n; ++j) {
    first += a[row * n + j] * x[j];
    second += b[row * n + j] * x[j];
  }
  y[row] = alpha * first + beta * second;
}

static bool run(int n) {
  const Floats a = fractions(size_t(n) * n, 1), b = fractions(size_t(n) * n, 2), x = fractions(n, 3);
  const Buffer<float> deviceA(a), deviceB(b), deviceX(x), deviceY(n);
  onDevice([&](cudaStream_t stream) {
    gesummv<<<blocksFor(n), 256, 0, stream>>>(n, 2, 3, deviceA, deviceB, deviceX, deviceY);
  });

  Floats y(n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) y[i] += (2 * a[i * n + j] + 3 * b[i * n + j]) * x[j];
  return matches(deviceY.read(), y, 1e-3);
}

static const Workload workload("gesummv", run, 1024);
