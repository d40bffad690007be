// The subscriber that adds ops to a kernel as it is decoded, and so costs nothing where it adds none.
#pragma once

namespace parapet::sim::ptx {

class RoutineBuilder;

class Instrumenter {
public:
  /// Adds helper ops to a function's draft, and registers for them that are not architectural. Both take no
  /// simulated time. What the ops remember beyond a register goes in a Slot (sim/core/attachments.h).
  virtual void instrument(RoutineBuilder &builder) = 0;

protected:
  ~Instrumenter() = default;
};

} // namespace parapet::sim::ptx
