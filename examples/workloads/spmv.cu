// y = A x, for a sparse matrix in compressed rows, with a thread for each. The size is the number of rows.
#include "reference/graph.h"
#include "workload.h"

static __global__ void multiplySparse(int n, const int *starts, const int *columns, const float *values,
                                      const float *x, float *y) {
  const int row = threadX();
  if (row >= n) return;

  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  y[row] = sum;
}

static bool run(int n) {
  const Graph pattern(n);
  const Floats values = fractions(pattern.targets.size(), 3);
  const Floats x = fractions(n, 4);

  const Buffer starts(pattern.starts), columns(pattern.targets);
  const Buffer deviceValues(values), deviceX(x);
  const Buffer<float> deviceY(n);
  onDevice([&](cudaStream_t stream) {
    multiplySparse<<<blocksFor(n), 256, 0, stream>>>(n, starts, columns, deviceValues, deviceX, deviceY);
  });

  Floats y(n);
  for (int row = 0; row < n; ++row)
    for (int at = pattern.starts[row]; at < pattern.starts[row + 1]; ++at)
      y[row] += values[at] * x[pattern.targets[at]];
  return matches(deviceY.read(), y, 1e-4);
}

static const Workload workload("spmv", run, 131072);
