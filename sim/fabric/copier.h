// Times copies, fills and prefetches: over the links, or within a GPU's memory.
#pragma once

#include "sim/fabric/pager.h"

namespace parapet::sim {

class Copier {
public:
  Copier(GpuSet &gpus, Links &links, Pager &pager) : gpus_(gpus), links_(links), pager_(pager) {}

  /// Each part goes from the processor that has its source page to the one that has its destination. Rows with
  /// gaps between them are timed as if they had none.
  void time(unsigned device, const Transfer &transfer, std::function<void()> done);

private:
  /// By the processors that they go from and to.
  using Flows = std::map<std::pair<Node, Node>, std::vector<FlowPiece>>;

  Flows splitIntoFlows(unsigned device, const Transfer &transfer) const;
  void startCopy(unsigned device, const Transfer &transfer, std::function<void()> done);

  GpuSet &gpus_;
  Links &links_;
  Pager &pager_;
};

} // namespace parapet::sim
