// ../bfs.cu, in OpenCL.
#include "../reference/graph.h"
#include "device.h"

constexpr const char *source = R"(
kernel void expand(int n, global const int *starts, global const int *targets, global char *frontier,
                   global char *found, global const char *visited, global int *levels) {
  int node = get_global_id(0);
  if (node >= n || !frontier[node]) return;

  frontier[node] = 0;
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge) {
    int neighbour = targets[edge];
    if (!visited[neighbour]) {
      levels[neighbour] = levels[node] + 1;
      found[neighbour] = 1;
    }
  }
}

kernel void promote(int n, global char *frontier, global char *found, global char *visited) {
  int node = get_global_id(0);
  if (node < n && found[node]) {
    visited[node] = 1;
    frontier[node] = 1;
    found[node] = 0;
  }
})";

int main(int argc, char **argv) {
  const int n = sizeFrom(argc, argv, 65536);
  const Graph graph(n);
  const Levels expected = levelsOf(graph);
  const std::vector<char> noNodes(n);
  std::vector<char> onlySource(n);
  onlySource[0] = 1;

  const Device device(source);
  cl_mem starts = device.buffer(graph.starts);
  cl_mem targets = device.buffer(graph.targets);
  cl_mem levels = device.buffer(startingDistances(n));
  cl_mem found = device.buffer(noNodes);
  cl_mem frontier = device.buffer(onlySource);
  cl_mem visited = device.buffer(onlySource);

  for (int level = 0; level < expected.count; ++level) {
    device.launch("expand", {size_t(n)}, {128}, n, starts, targets, frontier, found, visited, levels);
    device.launch("promote", {size_t(n)}, {128}, n, frontier, found, visited);
  }

  return verdict(matches(device.read<int>(levels, n), expected.ofNodes));
}
