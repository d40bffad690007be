// A random directed graph, and its shortest paths.
#pragma once

#include "../inputs.h"

constexpr int unreached = 1 << 29;

/// Each node has 2 to 10 edges, to any nodes. Those of node i are from starts[i] up to starts[i + 1].
struct Graph {
  explicit Graph(int nodes) : starts(nodes + 1) {
    Random random(1);
    for (int i = 0; i < nodes; ++i) starts[i + 1] = starts[i] + 2 + int(random.below(9));
    targets = numbers<int>(starts.back(), nodes, 2);
  }

  Ints starts, targets;
};

/// Zero for node 0, and `unreached` for the rest.
inline Ints startingDistances(int nodes) {
  Ints distances(nodes, unreached);
  distances[0] = 0;
  return distances;
}

struct Levels {
  Ints ofNodes;
  int count;
};

/// By breadth-first search from node 0.
inline Levels levelsOf(const Graph &graph) {
  Ints levels = startingDistances(int(graph.starts.size()) - 1), queue{0};
  for (size_t next = 0; next < queue.size(); ++next)
    for (int node = queue[next], edge = graph.starts[node]; edge < graph.starts[node + 1]; ++edge)
      if (const int other = graph.targets[edge]; levels[other] == unreached)
        levels[other] = levels[node] + 1, queue.push_back(other);
  return {levels, levels[queue.back()] + 1};
}
