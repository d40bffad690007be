// Searches of a B+ tree, with a block for each search and a thread for each key of a node. The size is the number
// of keys, and one in 256 is sought.
#include "workload.h"

#include <climits>

constexpr int order = 256;

/// Entry i leads to the keys from keys[i] up to keys[i + 1]: to a node, or from a leaf to a record.
struct TreeNode {
  int keys[order + 1], entries[order];
};

static __global__ void search(const TreeNode *nodes, int root, int height, const int *records,
                              const int *sought, int *answers) {
  __shared__ int next;
  const int key = sought[blockIdx.x];
  int at = root;
  for (int level = 0; level < height; ++level) {
    const TreeNode &node = nodes[at];
    if (node.keys[threadIdx.x] <= key && key < node.keys[threadIdx.x + 1]) next = node.entries[threadIdx.x];
    __syncthreads();
    at = next;
    __syncthreads();
  }
  if (threadIdx.x == 0) answers[blockIdx.x] = records[at];
}

/// Puts a level of nodes over `count` things from `first` on, of which each covers `span` keys.
static void addLevel(std::vector<TreeNode> &nodes, int first, int count, long span) {
  for (int start = 0; start < count; start += order) {
    TreeNode &node = nodes.emplace_back();
    for (int i = 0; i <= order; ++i) node.keys[i] = start + i < count ? int((start + i) * span) : INT_MAX;
    for (int i = 0; i < order; ++i) node.entries[i] = first + start + i;
  }
}

static bool run(int n) {
  std::vector<TreeNode> nodes;
  int height = 0;
  for (long first = 0, count = n, span = 1; count > 1; span *= order, ++height) {
    const long above = nodes.size();
    addLevel(nodes, first, count, span);
    first = above, count = nodes.size() - above;
  }
  const Ints records = numbers<int>(n, INT_MAX, 1), sought = numbers<int>(n / order, n, 2);
  const Buffer deviceNodes(nodes);
  const Buffer<int> deviceRecords(records), deviceSought(sought), answers(sought.size());
  onDevice([&](cudaStream_t stream) {
    search<<<sought.size(), order, 0, stream>>>(deviceNodes, nodes.size() - 1, height, deviceRecords,
                                                deviceSought, answers);
  });
  Ints expected;
  for (const int key : sought) expected.push_back(records[key]);
  return matches(answers.read(), expected);
}

static const Workload workload("btree", run, 262144, order);
