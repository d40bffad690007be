// C += A B. The size is the matrices' side.
#include "matrix_product.h"

static bool run(int n) {
  const size_t elements = size_t(n) * n;
  const Floats a = fractions(elements, 1);
  const Floats b = fractions(elements, 2);
  const Floats c = fractions(elements, 3);

  const Buffer deviceA(a), deviceB(b), deviceC(c);
  onDevice([&](cudaStream_t stream) {
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceA, deviceB, deviceC);
  });

  return matches(deviceC.read(), plusProduct(c, a, b, n), 1e-3);
}

static const Workload workload("gemm", run, 256, 32);
