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

  // A saving goes in the last column of the point's row, and a loss in the column of its present centre.
  float extraCost = sum * weights[i] - costs[i];
  if (extraCost < 0)
    gains[i * (CLUSTERS + 1) + CLUSTERS] -= extraCost;
  else
    gains[i * (CLUSTERS + 1) + owners[i]] += extraCost;
})";

int main(int argc, char **argv) {
  const size_t n = sizeFrom(argc, argv, 32768, candidates);
  const Facilities input(n);
  const Floats expected = input.gains();

  const Device device(source, define("CLUSTERS", clusters) + define("DIMENSIONS", dimensions));
  cl_mem points = device.buffer(input.points);
  cl_mem weights = device.buffer(input.weights);
  cl_mem costs = device.buffer(input.costs);
  cl_mem owners = device.buffer(input.owners);
  cl_mem gains = device.buffer(Floats(expected.size()));

  for (int candidate = 0; candidate < candidates; ++candidate)
    device.launch("weigh", {n}, {128}, int(n), candidate, points, weights, costs, owners, gains);

  return verdict(matches(device.read<float>(gains, expected.size()), expected));
}
