// x1 += A y1, and x2 += A' y2. The size is the matrix's side.
#include "matrix_vector.h"

static bool run(int n) {
  const Floats a = fractions(size_t(n) * n, 1);
  const Floats x1 = fractions(n, 2);
  const Floats x2 = fractions(n, 3);
  const Floats y1 = fractions(n, 4);
  const Floats y2 = fractions(n, 5);

  const Buffer deviceA(a), deviceX1(x1), deviceX2(x2), deviceY1(y1), deviceY2(y2);
  onDevice([&](cudaStream_t stream) {
    addProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceY1, deviceX1);
    addTransposedProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceY2, deviceX2);
  });

  return matches(deviceX1.read(), plusMatrixVector(x1, a, y1), 1e-3) &&
         matches(deviceX2.read(), plusTransposedMatrixVector(x2, a, y2), 1e-3);
}

static const Workload workload("mvt", run, 1536);
