// The seam for state that travels beside registers. It is chosen at decode, and so costs nothing when off.
#pragma once

namespace parapet::sim::ptx {

class RoutineBuilder;

class RegisterMetadata {
public:
  /// Adds helper ops to a function's draft, and registers for them that are not architectural. Both take no
  /// simulated time. The ops may write WarpAccess::metadata for the access that follows them.
  virtual void instrument(RoutineBuilder &builder) = 0;

protected:
  ~RegisterMetadata() = default;
};

} // namespace parapet::sim::ptx
