// Shortest paths to node 0 of up to 8 edges, by Bellman and Ford's method. The size is the number of nodes.
#include "reference/graph.h"
#include "workload.h"

constexpr int rounds = 8;

__host__ __device__ static int shortest(int node, const int *starts, const int *targets, const int *lengths,
                                        const int *distances) {
  int best = distances[node];
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge)
    if (const int through = lengths[edge] + distances[targets[edge]]; through < best) best = through;
  return best;
}

static __global__ void relax(int n, const int *starts, const int *targets, const int *lengths,
                             const int *from, int *to) {
  if (const int node = threadX(); node < n) to[node] = shortest(node, starts, targets, lengths, from);
}

static bool run(int n) {
  const Graph graph(n);
  const Ints lengths = numbers<int>(graph.targets.size(), 100, 3);
  Ints distances = startingDistances(n), next(n);
  const Buffer<int> starts(graph.starts), targets(graph.targets), deviceLengths(lengths), even(distances),
      odd(n);
  onDevice([&](cudaStream_t stream) {
    int *from = even, *to = odd;
    for (int round = 0; round < rounds; ++round, std::swap(from, to))
      relax<<<blocksFor(n), 256, 0, stream>>>(n, starts, targets, deviceLengths, from, to);
  });
  for (int round = 0; round < rounds; ++round, distances.swap(next))
    for (int node = 0; node < n; ++node)
      next[node] =
          shortest(node, graph.starts.data(), graph.targets.data(), lengths.data(), distances.data());
  return matches(even.read(), distances);
}

static const Workload workload("sssp", run, 32768);
