// G = (A B) (C D). The size is the matrices' side.
#include "matrix_product.h"

static bool run(int n) {
  const Floats zeros(size_t(n) * n), a = fractions(zeros.size(), 1), b = fractions(zeros.size(), 2),
                                     c = fractions(zeros.size(), 3), d = fractions(zeros.size(), 4);
  const Buffer deviceA(a), deviceB(b), deviceC(c), deviceD(d), e(zeros), f(zeros), g(zeros);
  onDevice([&](cudaStream_t stream) {
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceA, deviceB, e);
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceC, deviceD, f);
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, e, f, g);
  });
  return matches(g.read(), plusProduct(zeros, plusProduct(zeros, a, b, n), plusProduct(zeros, c, d, n), n),
                 1e-3);
}

static const Workload workload("3mm", run, 192, 32);
