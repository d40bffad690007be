// G = (A B) (C D). The size is the matrices' side.
#include "matrix_product.h"

static bool run(int n) {
  const size_t elements = size_t(n) * n;
  const Floats a = fractions(elements, 1);
  const Floats b = fractions(elements, 2);
  const Floats c = fractions(elements, 3);
  const Floats d = fractions(elements, 4);
  const Floats zeros(elements);

  const Buffer deviceA(a), deviceB(b), deviceC(c), deviceD(d);
  const Buffer deviceE(zeros), deviceF(zeros), deviceG(zeros);
  onDevice([&](cudaStream_t stream) {
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceA, deviceB, deviceE);
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceC, deviceD, deviceF);
    multiplyAdd<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceE, deviceF, deviceG);
  });

  const Floats e = plusProduct(zeros, a, b, n);
  const Floats f = plusProduct(zeros, c, d, n);
  const Floats g = plusProduct(zeros, e, f, n);
  return matches(deviceG.read(), g, 1e-3);
}

static const Workload workload("3mm", run, 192, 32);
