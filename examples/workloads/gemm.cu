// C += A B. The size is the matrices' side.
#include "matrix_product.h"

static bool run(int n) {
  const Floats a = fractions(size_t(n) * n, 1), b = fractions(a.size(), 2), c = fractions(a.size(), 3);
  const Buffer deviceA(a), deviceB(b), deviceC(c);
  onDevice([&](cudaStream_t stream) {
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceA, deviceB, deviceC);
  });
  return matches(deviceC.read(), plusProduct(c, a, b, n), 1e-3);
}

static const Workload workload("gemm", run, 256, 32);
