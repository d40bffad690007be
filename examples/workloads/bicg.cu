// The two products of the biconjugate gradient method: s = A' r, and q = A p. The size is the matrix's side.
#include "matrix_vector.h"

static bool run(int n) {
  const Floats a = fractions(size_t(n) * n, 1);
  const Floats r = fractions(n, 2);
  const Floats p = fractions(n, 3);
  const Floats zeros(n);

  const Buffer deviceA(a), deviceR(r), deviceP(p), deviceS(zeros), deviceQ(zeros);
  onDevice([&](cudaStream_t stream) {
    addTransposedProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceR, deviceS);
    addProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceP, deviceQ);
  });

  const Floats s = plusTransposedMatrixVector(zeros, a, r);
  const Floats q = plusMatrixVector(zeros, a, p);
  return matches(deviceS.read(), s, 1e-3) && matches(deviceQ.read(), q, 1e-3);
}

static const Workload workload("bicg", run, 1536);
