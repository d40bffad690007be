// Which instructions of a launch may run ahead of their cycles without anything being able to tell.
#pragma once

#include "sim/ptx/exec/block.h"

namespace parapet::sim {

/// An instruction is *in step* if it must run at its simulated cycle: it polls, is atomic, is a fence or a call, reads
/// the clock, or loads from a buffer to which the kernel may store. If any is, so are the kernel's global stores.
class RecordingPlan {
public:
  /// A launch that is not `alone` keeps its stores in step, since another may be waiting for them.
  RecordingPlan(const ptx::Grid &grid, bool alone);

  /// For an op of the kernel's own function that is Op::Ordered.
  bool isInStep(const ptx::Op &op) const { return inStep_[op.index]; }
  bool hasBarriers() const { return hasBarriers_; }

private:
  std::vector<bool> inStep_;
  bool hasBarriers_ = false;
};

} // namespace parapet::sim
