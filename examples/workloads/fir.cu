// A finite impulse response filter of 16 taps. The size is the number of outputs.
#include "workload.h"

constexpr int taps = 16;

static __global__ void filter(int n, const float *coefficients, const float *in, float *out) {
  const int i = threadX();
  if (i >= n) return;

  float sum = 0;
  for (int k = 0; k < taps; ++k) sum += coefficients[k] * in[i + taps - 1 - k];
  out[i] = sum;
}

static bool run(int n) {
  const Floats coefficients = fractions(taps, 1);
  const Floats in = fractions(n + taps - 1, 2);

  const Buffer deviceCoefficients(coefficients), deviceIn(in);
  const Buffer<float> deviceOut(n);
  onDevice([&](cudaStream_t stream) {
    filter<<<blocksFor(n), 256, 0, stream>>>(n, deviceCoefficients, deviceIn, deviceOut);
  });

  Floats expected(n);
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < taps; ++k) expected[i] += coefficients[k] * in[i + taps - 1 - k];
  return matches(deviceOut.read(), expected, 1e-4);
}

static const Workload workload("fir", run, 524288);
