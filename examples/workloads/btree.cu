// Searches of a B+ tree, with a block for each search and a thread for each key of a node. The size is the number
// of keys, and one in 256 is sought.
#include "workload.h"

#include <climits>

constexpr int order = 256;

/// Entry i leads to the keys from keys[i] up to keys[i + 1]: to a node, or from a leaf to a record.
struct TreeNode {
  int keys[order + 1];
  int entries[order];
};

static __global__ void search(const TreeNode *nodes, int root, int height, const int *records,
                              const int *sought, int *answers) {
  __shared__ int next;
  const int key = sought[blockIdx.x];

  // At each level, the one thread whose range holds the key tells the others where to go.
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

/// Puts a level of nodes over `count` children, numbered from `first`, of which each covers `span` keys.
static void addLevel(std::vector<TreeNode> &nodes, int first, int count, long span) {
  for (int start = 0; start < count; start += order) {
    TreeNode &node = nodes.emplace_back();
    for (int i = 0; i <= order; ++i) node.keys[i] = start + i < count ? int((start + i) * span) : INT_MAX;
    for (int i = 0; i < order; ++i) node.entries[i] = first + start + i;
  }
}

struct Tree {
  std::vector<TreeNode> nodes; ///< The leaves come first, and the root last.
  int height = 0;
};

/// A tree of the keys from 0 to `keys` - 1, in which key i leads to record i.
static Tree buildTree(int keys) {
  Tree tree;
  int firstChild = 0;
  int children = keys;

  for (long span = 1; children > 1; span *= order) {
    const int levelStart = tree.nodes.size();
    addLevel(tree.nodes, firstChild, children, span);
    ++tree.height;

    firstChild = levelStart;
    children = tree.nodes.size() - levelStart;
  }
  return tree;
}

static bool run(int n) {
  const Tree tree = buildTree(n);
  const int root = tree.nodes.size() - 1;
  const Ints records = numbers<int>(n, INT_MAX, 1);
  const Ints sought = numbers<int>(n / order, n, 2);

  const Buffer deviceNodes(tree.nodes);
  const Buffer deviceRecords(records), deviceSought(sought);
  const Buffer<int> deviceAnswers(sought.size());
  onDevice([&](cudaStream_t stream) {
    search<<<sought.size(), order, 0, stream>>>(deviceNodes, root, tree.height, deviceRecords, deviceSought,
                                                deviceAnswers);
  });

  Ints expected;
  for (const int key : sought) expected.push_back(records[key]);
  return matches(deviceAnswers.read(), expected);
}

static const Workload workload("btree", run, 262144, order);
