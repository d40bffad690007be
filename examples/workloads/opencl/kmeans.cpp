// ../kmeans.cu, in OpenCL.
#include "../reference/points.h"
#include "device.h"

constexpr const char *source = R"(
kernel void assign(int n, global const float *points, global const float *centres, global int *owners) {
  int i = get_global_id(0);
  int owner = 0;
  if (i >= n) return;

  float least = INFINITY;
  for (int c = 0; c < CLUSTERS; ++c) {
    float sum = 0;
    for (int d = 0; d < DIMENSIONS; ++d) {
      float gap = points[d * n + i] - centres[d * CLUSTERS + c];
      sum += gap * gap;
    }

    if (sum < least) {
      least = sum;
      owner = c;
    }
  }
  owners[i] = owner;
})";

int main(int argc, char **argv) {
  const size_t n = sizeFrom(argc, argv, 32768);
  const Floats points = makePoints(n, 1);
  const Floats centres = makePoints(clusters, 2);

  const Device device(source, define("CLUSTERS", clusters) + define("DIMENSIONS", dimensions));
  cl_mem devicePoints = device.buffer(points);
  cl_mem deviceCentres = device.buffer(centres);
  cl_mem owners = device.buffer(Ints(n));
  device.launch("assign", {n}, {128}, int(n), devicePoints, deviceCentres, owners);

  return verdict(matches(device.read<int>(owners, n), nearest(points, centres)));
}
