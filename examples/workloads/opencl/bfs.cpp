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
    int other = targets[edge];
    if (!visited[other]) levels[other] = levels[node] + 1, found[other] = 1;
  }
}

kernel void promote(int n, global char *frontier, global char *found, global char *visited) {
  int node = get_global_id(0);
  if (node < n && found[node]) frontier[node] = visited[node] = 1, found[node] = 0;
})";

int main(int argc, char **argv) {
  const int n = sizeFrom(argc, argv, 65536);
  const Graph graph(n);
  const Levels expected = levelsOf(graph);
  std::vector<char> flags(n);
  const Device device(source);
  cl_mem starts = device.buffer(graph.starts), targets = device.buffer(graph.targets),
         levels = device.buffer(startingDistances(n)), found = device.buffer(flags);
  flags[0] = 1;
  cl_mem frontier = device.buffer(flags), visited = device.buffer(flags);
  for (int level = 0; level < expected.count; ++level) {
    device.launch("expand", {flags.size()}, {128}, n, starts, targets, frontier, found, visited, levels);
    device.launch("promote", {flags.size()}, {128}, n, frontier, found, visited);
  }
  return verdict(matches(device.read<int>(levels, n), expected.ofNodes));
}
