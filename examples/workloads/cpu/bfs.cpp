// Breadth-first search. The queue and the distances are written out of order, so they stay in ordinary memory.
#include "graph.h"

int main(int argc, char **argv) {
  const size_t nodes = sizeFrom(argc, argv, 1 << 20);
  Array<int> starts(nodes + 1);
  Array<int> neighbours(nodes * averageDegree);
  makeGraph(starts, neighbours);

  std::vector<int> distances(nodes, -1);
  std::vector<int> queue(nodes);
  const Reading rows(starts), edges(neighbours);

  Parapet_BeginRegion();
  distances[0] = 0;
  for (size_t head = 0, tail = 1; head < tail; ++head) {
    const int node = queue[head];
    for (int edge = starts[node]; edge < starts[node + 1]; ++edge) {
      const int neighbour = neighbours[edge];
      if (distances[neighbour] < 0) {
        distances[neighbour] = distances[node] + 1;
        queue[tail++] = neighbour;
      }
    }
  }
  Parapet_EndRegion();

  // No edge may skip a level.
  std::vector<char> hasParent(nodes);
  bool right = true;
  for (size_t node = 0; node < nodes; ++node) {
    for (int edge = starts[node]; distances[node] >= 0 && edge < starts[node + 1]; ++edge) {
      const int distance = distances[neighbours[edge]];
      right &= distance >= 0 && distance <= distances[node] + 1;
      if (distance == distances[node] + 1) hasParent[neighbours[edge]] = 1;
    }
  }

  // Each node that was reached has a parent one level up.
  for (size_t node = 1; node < nodes; ++node) right &= distances[node] < 0 || hasParent[node] != 0;
  return verdict(right);
}
