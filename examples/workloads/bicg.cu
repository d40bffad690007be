// The two products of the biconjugate gradient method: s = A' r, and q = A p. The size is the matrix's side.
#include "matrix_vector.h"

static bool run(int n) {
  const Floats a = fractions(size_t(n) * n, 1), r = fractions(n, 2), p = fractions(n, 3), zeros(n);
  const Buffer deviceA(a), deviceR(r), deviceP(p), s(zeros), q(zeros);
  onDevice([&](cudaStream_t stream) {
    addTransposedProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceR, s);
    addProduct<<<blocksFor(n), 256, 0, stream>>>(n, deviceA, deviceP, q);
  });
  return matches(s.read(), plusApplied(zeros, a, r, true), 1e-3) &&
         matches(q.read(), plusApplied(zeros, a, p, false), 1e-3);
}

static const Workload workload("bicg", run, 1536);
