#include "passes/secrets/flow_graph.h"

#include <cassert>
#include <deque>

namespace parapet::passes {

FlowGraph::Node FlowGraph::add(const llvm::Value *value) {
  nodes_.push_back({.step = {.value = value}});
  return nodes_.size() - 1;
}

void FlowGraph::makeSecret(Node node, abi::SecretCondition when, llvm::StringRef name) {
  nodes_[node].taint.when |= when;
  if (!name.empty()) nodes_[node].step.name = name;
}

void FlowGraph::propagate() {
  std::deque<Node> work;
  std::vector<bool> waiting(nodes_.size());
  for (Node node = 0; node < nodes_.size(); ++node)
    if (nodes_[node].taint.when != 0) {
      work.push_back(node);
      waiting[node] = true;
    }

  for (; !work.empty(); work.pop_front()) {
    const Node from = work.front();
    waiting[from] = false;
    for (const auto &[to, flow] : nodes_[from].edges) {
      Taint passed = nodes_[from].taint;
      if (flow != Flow::Data) passed.byControl = flow == Flow::Control ? passed.when : 0;

      Entry &entry = nodes_[to];
      const Taint before = entry.taint;
      entry.taint |= passed;
      if (entry.taint.always() && !before.always()) entry.cause = from;
      if (entry.taint == before || waiting[to]) continue;

      work.push_back(to);
      waiting[to] = true;
    }
  }
}

std::vector<FlowGraph::Step> FlowGraph::pathTo(Node node) const {
  assert(nodes_[node].taint.always());

  std::vector<Step> path;
  for (std::optional<Node> next = node; next; next = nodes_[*next].cause) path.push_back(nodes_[*next].step);
  std::ranges::reverse(path);
  return path;
}

} // namespace parapet::passes
