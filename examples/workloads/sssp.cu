// Shortest paths to node 0 of up to 8 edges, by Bellman and Ford's method. The size is the number of nodes.
#include "reference/graph.h"
#include "workload.h"

constexpr int rounds = 8;

__host__ __device__ static int shortest(int node, const int *starts, const int *targets, const int *lengths,
                                        const int *distances) {
  int best = distances[node];
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge) {
    const int through = lengths[edge] + distances[targets[edge]];
    if (through < best) best = through;
  }
  return best;
}

static __global__ void relax(int n, const int *starts, const int *targets, const int *lengths,
                             const int *from, int *to) {
  const int node = threadX();
  if (node < n) to[node] = shortest(node, starts, targets, lengths, from);
}

static bool run(int n) {
  const Graph graph(n);
  const Ints lengths = numbers<int>(graph.targets.size(), 100, 3);
  Ints distances = startingDistances(n);

  // Each round reads one buffer and writes the other. An even number of rounds ends in `even`.
  const Buffer starts(graph.starts), targets(graph.targets), deviceLengths(lengths), even(distances);
  const Buffer<int> odd(n);
  onDevice([&](cudaStream_t stream) {
    int *from = even;
    int *to = odd;
    for (int round = 0; round < rounds; ++round) {
      relax<<<blocksFor(n), 256, 0, stream>>>(n, starts, targets, deviceLengths, from, to);
      std::swap(from, to);
    }
  });

  Ints next(n);
  for (int round = 0; round < rounds; ++round) {
    for (int node = 0; node < n; ++node)
      next[node] =
          shortest(node, graph.starts.data(), graph.targets.data(), lengths.data(), distances.data());
    distances.swap(next);
  }
  return matches(even.read(), distances);
}

static const Workload workload("sssp", run, 32768);
