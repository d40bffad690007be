// The times of a CPU's work, which may hang on misses that the timeline has yet to finish.
#pragma once

#include "sim/core/pool.h"
#include "sim/core/units.h"

#include <algorithm>
#include <functional>

namespace parapet::sim::cpu {

/// Its time is final once it has no inputs.
struct Node {
  struct Edge {
    Edge *next;
    Node *to;
    Cycle delay;
  };

  Cycle at = 0;
  unsigned inputs = 0;
  Edge *dependents = nullptr;
  void *watcher = nullptr; ///< If set, it goes to Graph::onReady.
};

class Graph {
public:
  /// Holds `to` until `delay` cycles after `from`.
  [[gnu::always_inline]] void follow(Node &to, Node &from, Cycle delay) {
    if (from.inputs == 0) [[likely]] {
      to.at = std::max(to.at, from.at + delay);
    } else {
      from.dependents = edges_.copyOf({from.dependents, &to, delay});
      ++to.inputs;
    }
  }

  /// One of its inputs has come.
  [[gnu::always_inline]] void supply(Node &node, Cycle at) {
    node.at = std::max(node.at, at);
    --node.inputs;
    if (node.inputs == 0 && (node.dependents || node.watcher)) passOn(node);
  }

  std::function<void(void *watcher)> onReady;

private:
  void passOn(Node &node) {
    if (node.watcher) onReady(node.watcher);
    while (Node::Edge *edge = node.dependents) {
      node.dependents = edge->next;
      supply(*edge->to, node.at + edge->delay);
      edges_.giveBack(edge);
    }
  }

  Pool<Node::Edge> edges_;
};

} // namespace parapet::sim::cpu
