// Two rounds of PageRank, in which each node adds to those that it links to. The size is the number of nodes.
#include "reference/graph.h"
#include "workload.h"

constexpr int rounds = 2;
constexpr float damping = 0.85F;

/// Each node divides its rank among those that it links to.
static __global__ void spread(int n, const int *starts, const int *targets, const float *ranks, float *sums) {
  const int node = threadX();
  if (node >= n) return;

  const int first = starts[node];
  const int end = starts[node + 1];
  const float share = ranks[node] / (end - first);
  for (int edge = first; edge < end; ++edge) atomicAdd(&sums[targets[edge]], share);
}

/// Turns the sums into ranks, and clears them for the next round.
static __global__ void damp(int n, float *ranks, float *sums) {
  const int node = threadX();
  if (node >= n) return;

  ranks[node] = 1 - damping + damping * sums[node];
  sums[node] = 0;
}

static bool run(int n) {
  const Graph graph(n);
  Floats ranks(n, 1);
  Floats sums(n);

  const Buffer starts(graph.starts), targets(graph.targets);
  const Buffer deviceRanks(ranks), deviceSums(sums);
  onDevice([&](cudaStream_t stream) {
    for (int round = 0; round < rounds; ++round) {
      spread<<<blocksFor(n), 256, 0, stream>>>(n, starts, targets, deviceRanks, deviceSums);
      damp<<<blocksFor(n), 256, 0, stream>>>(n, deviceRanks, deviceSums);
    }
  });

  for (int round = 0; round < rounds; ++round) {
    for (int node = 0; node < n; ++node) {
      const int first = graph.starts[node];
      const int end = graph.starts[node + 1];
      for (int edge = first; edge < end; ++edge) sums[graph.targets[edge]] += ranks[node] / (end - first);
    }

    for (int node = 0; node < n; ++node) {
      ranks[node] = 1 - damping + damping * sums[node];
      sums[node] = 0;
    }
  }
  return matches(deviceRanks.read(), ranks, 1e-4);
}

static const Workload workload("pagerank", run, 65536);
