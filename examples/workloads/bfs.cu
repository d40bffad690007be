// Breadth-first search, with a thread for each node and two launches for each level. The size is the number of nodes.
#include "reference/graph.h"
#include "workload.h"

static __global__ void expand(int n, const int *starts, const int *targets, char *frontier, char *found,
                              const char *visited, int *levels) {
  const int node = threadX();
  if (node >= n || !frontier[node]) return;
  frontier[node] = 0;
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge)
    if (const int other = targets[edge]; !visited[other]) levels[other] = levels[node] + 1, found[other] = 1;
}

static __global__ void promote(int n, char *frontier, char *found, char *visited) {
  const int node = threadX();
  if (node < n && found[node]) frontier[node] = visited[node] = 1, found[node] = 0;
}

static bool run(int n) {
  const Graph graph(n);
  const Levels expected = levelsOf(graph);
  std::vector<char> none(n), first(n);
  first[0] = 1;
  const Buffer starts(graph.starts), targets(graph.targets), levels(startingDistances(n));
  const Buffer frontier(first), found(none), visited(first);
  onDevice([&](cudaStream_t stream) {
    for (int level = 0; level < expected.count; ++level) {
      expand<<<blocksFor(n), 256, 0, stream>>>(n, starts, targets, frontier, found, visited, levels);
      promote<<<blocksFor(n), 256, 0, stream>>>(n, frontier, found, visited);
    }
  });
  return matches(levels.read(), expected.ofNodes);
}

static const Workload workload("bfs", run, 65536);
