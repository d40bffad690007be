// Lets requests wait for two gates, though each can be held by only one.
#pragma once

#include "sim/memory/request.h"

#include <cassert>

namespace parapet::sim {

class GateJoiner final : Requester {
public:
  /// A gate that opens when both of these have. Either may be null, which stands for a gate that is open.
  Gate *join(Gate *first, Gate *second) {
    if (!first || !second) return first ? first : second;

    Joined *joined = joined_.take();
    joined->closedGates = 2;
    joined->opensAt = 0;
    for (Request &token : joined->tokens) token = {.requester = this, .cookie = joined};
    first->hold(&joined->tokens[0]);
    second->hold(&joined->tokens[1]);
    return &joined->gate;
  }

private:
  struct Joined {
    Gate gate;
    Request tokens[2]; ///< Each waits at one of the gates, and goes no further.
    unsigned closedGates;
    Cycle opensAt;
  };

  void completed(Request * /*token*/, Cycle /*at*/) override {}
  void resumed(Request *token, Cycle at) override {
    auto *joined = static_cast<Joined *>(token->cookie);
    assert(joined->closedGates != 0);
    joined->opensAt = std::max(joined->opensAt, at);
    --joined->closedGates;
    if (joined->closedGates != 0) return;

    joined->gate.open(joined->opensAt);
    joined_.giveBack(joined);
  }

  Pool<Joined> joined_;
};

} // namespace parapet::sim
