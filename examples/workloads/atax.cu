// y = A' (A x). The size is the matrix's side.
#include "matrix_vector.h"

static bool run(int n) {
  const Floats a = fractions(size_t(n) * n, 1), x = fractions(n, 2), zeros(n);
  const Buffer deviceA(a), deviceX(x), between(zeros), deviceY(zeros);
  onDevice([&](cudaStream_t stream) {
    addProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceX, between);
    addTransposedProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, between, deviceY);
  });
  return matches(deviceY.read(), plusApplied(zeros, a, plusApplied(zeros, a, x, false), true), 1e-3);
}

static const Workload workload("atax", run, 1536);
