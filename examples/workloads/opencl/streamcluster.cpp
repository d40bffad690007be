// ../streamcluster.cu, in OpenCL.
#include "../reference/points.h"
#include "device.h"

constexpr const char *source = R"(
kernel void weigh(int n, int candidate, global const float *points, global const float *weights,
                  global const float *costs, global const int *owners, global float *gains) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int d = 0; d < DIMENSIONS; ++d) {
    float gap = points[d * n + i] - points[d * n + candidate];
    sum += gap * gap;
  }
  float more = sum * weights[i] - costs[i];
  if (more < 0) gains[i * (CLUSTERS + 1) + CLUSTERS] -= more;
  else gains[i * (CLUSTERS + 1) + owners[i]] += more;
})";

int main(int argc, char **argv) {
  const size_t n = sizeFrom(argc, argv, 32768, candidates);
  const Facilities input(n);
  const Floats expected = input.gains();
  const Device device(source, define("CLUSTERS", clusters) + define("DIMENSIONS", dimensions));
  cl_mem points = device.buffer(input.points), weights = device.buffer(input.weights),
         costs = device.buffer(input.costs), owners = device.buffer(input.owners),
         gains = device.buffer(Floats(expected.size()));
  for (int candidate = 0; candidate < candidates; ++candidate)
    device.launch("weigh", {n}, {128}, int(n), candidate, points, weights, costs, owners, gains);
  return verdict(matches(device.read<float>(gains, expected.size()), expected));
}
