// Stream clustering: what each point would gain if a candidate became a centre. The size is the number of points.
#include "reference/points.h"
#include "workload.h"

static __global__ void weigh(int n, int candidate, const float *points, const float *weights,
                             const float *costs, const int *owners, float *gains) {
  const int i = threadX();
  if (i >= n) return;

  float distance = 0;
  for (int d = 0; d < dimensions; ++d) {
    const float gap = points[d * n + i] - points[d * n + candidate];
    distance += gap * gap;
  }

  // A saving goes in the last column of the point's row, and a loss in the column of its present centre.
  const float extraCost = distance * weights[i] - costs[i];
  if (extraCost < 0)
    gains[i * (clusters + 1) + clusters] -= extraCost;
  else
    gains[i * (clusters + 1) + owners[i]] += extraCost;
}

static bool run(int n) {
  const Facilities input(n);

  const Buffer points(input.points), weights(input.weights), costs(input.costs);
  const Buffer gains(Floats(n * (clusters + 1)));
  const Buffer owners(input.owners);
  onDevice([&](cudaStream_t stream) {
    for (int candidate = 0; candidate < candidates; ++candidate)
      weigh<<<blocksFor(n), 256, 0, stream>>>(n, candidate, points, weights, costs, owners, gains);
  });

  return matches(gains.read(), input.gains());
}

static const Workload workload("streamcluster", run, 32768, candidates);
