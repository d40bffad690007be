// A graph of what depends on what, through which secrecy spreads.
#pragma once

#include "abi/secrets.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Value.h>

#include <cassert>

namespace parapet::passes {

struct Taint {
  abi::SecretCondition when = 0;
  /// When a branch has helped to decide it, since it was last in memory. No register then shows that it is secret.
  abi::SecretCondition byControl = 0;

  bool always() const { return (when & abi::alwaysSecret) != 0; }
  Taint &operator|=(const Taint &other) {
    when |= other.when;
    byControl |= other.byControl;
    return *this;
  }
  bool operator==(const Taint &) const = default;
};

class FlowGraph {
public:
  using Node = unsigned;
  enum class Flow : uint8_t { Data, Memory, Control };

  /// One step on the way from a secret: the secret's name, or else an instruction.
  struct Step {
    llvm::StringRef name;
    const llvm::Value *value;
  };

  Node add(const llvm::Value *value = nullptr);
  /// The name must outlive the graph.
  void makeSecret(Node node, abi::SecretCondition when, llvm::StringRef name = {});
  void connect(Node from, Node to, Flow flow = Flow::Data) {
    assert(from < nodes_.size() && to < nodes_.size());
    nodes_[from].edges.emplace_back(to, flow);
  }
  void propagate();

  const Taint &taintOf(Node node) const { return nodes_[node].taint; }
  /// The shortest from a secret to this node, which is always secret.
  std::vector<Step> pathTo(Node node) const;

private:
  struct Entry {
    Step step;
    Taint taint;
    std::optional<Node> cause; ///< What first made it always secret.
    llvm::SmallVector<std::pair<Node, Flow>, 2> edges;
  };

  std::vector<Entry> nodes_;
};

} // namespace parapet::passes
