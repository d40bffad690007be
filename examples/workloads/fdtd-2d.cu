// Electric and magnetic fields on a plane, by finite differences in time. The size is the plane's side.
#include "workload.h"

constexpr int steps = 2;

/// The source drives row 0.
__host__ __device__ static void stepEy(int n, int x, int y, float source, float *ey, const float *hz) {
  ey[y * n + x] = y == 0 ? source : ey[y * n + x] - 0.5F * (hz[y * n + x] - hz[(y - 1) * n + x]);
}

__host__ __device__ static void stepEx(int n, int x, int y, float *ex, const float *hz) {
  if (x > 0) ex[y * n + x] -= 0.5F * (hz[y * n + x] - hz[y * n + x - 1]);
}

__host__ __device__ static void stepHz(int n, int x, int y, const float *ex, const float *ey, float *hz) {
  if (x < n - 1 && y < n - 1)
    hz[y * n + x] -= 0.7F * (ex[y * n + x + 1] - ex[y * n + x] + ey[(y + 1) * n + x] - ey[y * n + x]);
}

static __global__ void updateEy(int n, float source, float *ey, const float *hz) {
  stepEy(n, threadX(), threadY(), source, ey, hz);
}

static __global__ void updateEx(int n, float *ex, const float *hz) {
  stepEx(n, threadX(), threadY(), ex, hz);
}

static __global__ void updateHz(int n, const float *ex, const float *ey, float *hz) {
  stepHz(n, threadX(), threadY(), ex, ey, hz);
}

static bool run(int n) {
  const size_t cells = size_t(n) * n;
  Floats ex = fractions(cells, 1);
  Floats ey = fractions(cells, 2);
  Floats hz = fractions(cells, 3);

  const Buffer deviceEx(ex), deviceEy(ey), deviceHz(hz);
  onDevice([&](cudaStream_t stream) {
    for (int t = 0; t < steps; ++t) {
      updateEy<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, t, deviceEy, deviceHz);
      updateEx<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceEx, deviceHz);
      updateHz<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceEx, deviceEy, deviceHz);
    }
  });

  for (int t = 0; t < steps; ++t) {
    for (int y = 0; y < n; ++y) {
      for (int x = 0; x < n; ++x) {
        stepEy(n, x, y, t, ey.data(), hz.data());
        stepEx(n, x, y, ex.data(), hz.data());
      }
    }
    for (int y = 0; y < n; ++y)
      for (int x = 0; x < n; ++x) stepHz(n, x, y, ex.data(), ey.data(), hz.data());
  }
  return matches(deviceHz.read(), hz, 1e-4);
}

static const Workload workload("fdtd-2d", run, 512, 32);
