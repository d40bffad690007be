// Shortest paths between all nodes, with a launch for each node on the way. The size is the number of nodes.
#include "workload.h"

/// A warp goes down a column, so two of its three loads touch 32 lines.
static __global__ void relaxThrough(int n, int k, int *distances, int *via) {
  const int from = threadX(), to = threadY();
  const int through = distances[from * n + k] + distances[k * n + to];
  if (through < distances[from * n + to]) {
    distances[from * n + to] = through;
    via[from * n + to] = k;
  }
}

static bool run(int n) {
  Ints distances = numbers<int>(size_t(n) * n, 1000, 1);
  Ints via(distances.size(), -1);

  const Buffer deviceDistances(distances), deviceVia(via);
  onDevice([&](cudaStream_t stream) {
    for (int k = 0; k < n; ++k)
      relaxThrough<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, k, deviceDistances, deviceVia);
  });

  for (int k = 0; k < n; ++k) {
    for (int from = 0; from < n; ++from) {
      for (int to = 0; to < n; ++to) {
        const int through = distances[from * n + k] + distances[k * n + to];
        if (through < distances[from * n + to]) {
          distances[from * n + to] = through;
          via[from * n + to] = k;
        }
      }
    }
  }
  return matches(deviceDistances.read(), distances) && matches(deviceVia.read(), via);
}

static const Workload workload("floyd-warshall", run, 128, 32);
