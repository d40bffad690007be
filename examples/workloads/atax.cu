// y = A' (A x). The size is the matrix's side.
#include "matrix_vector.h"

static bool run(int n) {
  const Floats a = fractions(size_t(n) * n, 1);
  const Floats x = fractions(n, 2);
  const Floats zeros(n);

  const Buffer deviceA(a), deviceX(x), deviceAx(zeros), deviceY(zeros);
  onDevice([&](cudaStream_t stream) {
    addProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceX, deviceAx);
    addTransposedProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceAx, deviceY);
  });

  const Floats ax = plusMatrixVector(zeros, a, x);
  const Floats y = plusTransposedMatrixVector(zeros, a, ax);
  return matches(deviceY.read(), y, 1e-3);
}

static const Workload workload("atax", run, 1536);
