// Breadth-first search, with a thread for each node and two launches for each level. The size is the number of nodes.
#include "reference/graph.h"
#include "workload.h"

/// Each node of the frontier leaves it, and marks its unvisited neighbours as found.
static __global__ void expand(int n, const int *starts, const int *targets, char *frontier, char *found,
                              const char *visited, int *levels) {
  const int node = threadX();
  if (node >= n || !frontier[node]) return;

  frontier[node] = 0;
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge) {
    const int neighbour = targets[edge];
    if (!visited[neighbour]) {
      levels[neighbour] = levels[node] + 1;
      found[neighbour] = 1;
    }
  }
}

/// The nodes that were found become the next frontier.
static __global__ void promote(int n, char *frontier, char *found, char *visited) {
  const int node = threadX();
  if (node < n && found[node]) {
    visited[node] = 1;
    frontier[node] = 1;
    found[node] = 0;
  }
}

static bool run(int n) {
  const Graph graph(n);
  const Levels expected = levelsOf(graph);
  const std::vector<char> noNodes(n);
  std::vector<char> onlySource(n);
  onlySource[0] = 1;

  const Buffer starts(graph.starts), targets(graph.targets);
  const Buffer levels(startingDistances(n));
  const Buffer frontier(onlySource), found(noNodes), visited(onlySource);
  onDevice([&](cudaStream_t stream) {
    for (int level = 0; level < expected.count; ++level) {
      expand<<<blocksFor(n), 256, 0, stream>>>(n, starts, targets, frontier, found, visited, levels);
      promote<<<blocksFor(n), 256, 0, stream>>>(n, frontier, found, visited);
    }
  });

  return matches(levels.read(), expected.ofNodes);
}

static const Workload workload("bfs", run, 65536);
