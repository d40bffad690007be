// Two rounds of PageRank, in which each node adds to those that it links to. The size is the number of nodes.
#include "reference/graph.h"
#include "workload.h"

constexpr int rounds = 2;
constexpr float damping = 0.85F;

static __global__ void spread(int n, const int *starts, const int *targets, const float *ranks, float *sums) {
  const int node = threadX();
  if (node >= n) return;
  const int first = starts[node], end = starts[node + 1];
  const float share = ranks[node] / (end - first);
  for (int edge = first; edge < end; ++edge) atomicAdd(&sums[targets[edge]], share);
}

static __global__ void damp(int n, float *ranks, float *sums) {
  if (const int node = threadX(); node < n) ranks[node] = 1 - damping + damping * sums[node], sums[node] = 0;
}

static bool run(int n) {
  const Graph graph(n);
  Floats ranks(n, 1), sums(n);
  const Buffer starts(graph.starts), targets(graph.targets);
  const Buffer deviceRanks(ranks), deviceSums(sums);
  onDevice([&](cudaStream_t stream) {
    for (int round = 0; round < rounds; ++round) {
      spread<<<blocksFor(n), 256, 0, stream>>>(n, starts, targets, deviceRanks, deviceSums);
      damp<<<blocksFor(n), 256, 0, stream>>>(n, deviceRanks, deviceSums);
    }
  });
  for (int round = 0; round < rounds; ++round) {
    for (int node = 0; node < n; ++node)
      for (int edge = graph.starts[node]; edge < graph.starts[node + 1]; ++edge)
        sums[graph.targets[edge]] += ranks[node] / (graph.starts[node + 1] - graph.starts[node]);
    for (int node = 0; node < n; ++node) ranks[node] = 1 - damping + damping * sums[node], sums[node] = 0;
  }
  return matches(deviceRanks.read(), ranks, 1e-4);
}

static const Workload workload("pagerank", run, 65536);
