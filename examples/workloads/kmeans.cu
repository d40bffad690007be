// The assignment step of k-means, with a thread for each point. The size is the number of points.
#include "reference/points.h"
#include "workload.h"

static __global__ void assign(int n, const float *points, const float *centres, int *owners) {
  const int i = threadX();
  if (i >= n) return;

  float least = INFINITY;
  int owner = 0;
  for (int c = 0; c < clusters; ++c) {
    float distance = 0;
    for (int d = 0; d < dimensions; ++d) {
      const float gap = points[d * n + i] - centres[d * clusters + c];
      distance += gap * gap;
    }

    if (distance < least) {
      least = distance;
      owner = c;
    }
  }
  owners[i] = owner;
}

static bool run(int n) {
  const Floats points = makePoints(n, 1);
  const Floats centres = makePoints(clusters, 2);

  const Buffer devicePoints(points), deviceCentres(centres);
  const Buffer<int> owners(n);
  onDevice([&](cudaStream_t stream) {
    assign<<<blocksFor(n), 256, 0, stream>>>(n, devicePoints, deviceCentres, owners);
  });

  return matches(owners.read(), nearest(points, centres));
}

static const Workload workload("kmeans", run, 32768);
