// ../gemm.cu, in OpenCL.
#include "../reference/matrices.h"
#include "device.h"

constexpr const char *source = R"(
kernel void multiplyAdd(int n, global const float *a, global const float *b, global float *c) {
  int column = get_global_id(0), row = get_global_id(1);

  float sum = c[row * n + column];
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
})";

int main(int argc, char **argv) {
  const size_t n = sizeFrom(argc, argv, 256, 32);
  const Floats a = fractions(n * n, 1);
  const Floats b = fractions(n * n, 2);
  const Floats c = fractions(n * n, 3);

  const Device device(source);
  cl_mem deviceA = device.buffer(a);
  cl_mem deviceB = device.buffer(b);
  cl_mem deviceC = device.buffer(c);
  device.launch("multiplyAdd", {n, n}, {32, 4}, int(n), deviceA, deviceB, deviceC);

  return verdict(matches(device.read<float>(deviceC, n * n), plusProduct(c, a, b, n), 1e-3));
}
