// A rectifier's forward pass. The size is the number of elements.
#include "workload.h"

static __global__ void rectify(int n, const float *in, float *out) {
  const int i = threadX();
  if (i < n) out[i] = fmaxf(in[i], 0);
}

static bool run(int n) {
  // About half of the values are negative.
  Floats values = fractions(n, 1);
  for (float &value : values) value -= 0.5F;

  const Buffer deviceIn(values);
  const Buffer<float> deviceOut(n);
  onDevice([&](cudaStream_t stream) { rectify<<<blocksFor(n), 256, 0, stream>>>(n, deviceIn, deviceOut); });

  for (float &value : values) value = std::max(value, 0.0F);
  return matches(deviceOut.read(), values);
}

static const Workload workload("relu", run, 1048576);
