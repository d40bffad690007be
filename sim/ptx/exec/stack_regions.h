// The stack arrays of a warp whose place depends on the call: those of called functions, and blocks from alloca.
#pragma once

#include "sim/ptx/exec/identity.h"

namespace parapet::sim::ptx {

struct StackRegion {
  static constexpr uint32_t forgotten = ~uint32_t{0};

  uint32_t array = forgotten; ///< Its index in Program::arrays, unless it ended too long ago.
  uint32_t start = 0, bytes = 0;
  bool live = false;
};

/// A region ends when its function returns. Its referent is not used again for a long time, so that a pointer to
/// it is known to dangle even when another call has taken its place on the stack.
class StackRegions {
public:
  /// The same arguments give the same region for as long as that lives.
  Referent enter(uint32_t frame, StackRegion region);
  /// Ends the frame's regions from this address up.
  void end(uint32_t frame, uint32_t from = 0);
  void clear();

  /// Nothing if no region has ever had this referent.
  std::optional<StackRegion> find(Referent referent) const;

private:
  /// A referent's index is that of a slot, and above it how often the slot has been reused.
  static constexpr unsigned slotBits = 20;
  static constexpr uint32_t mostSlots = (1U << slotBits) - 1;
  static constexpr uint32_t generations = 1U << (Referent::indexBits - slotBits);
  /// How many regions that have ended keep their slots, and so their names.
  static constexpr size_t quarantine = 256;

  struct Slot {
    StackRegion region;
    uint32_t generation = 0;
  };
  Referent referentOf(uint32_t slot) const;

  std::vector<Slot> slots_;
  std::deque<uint32_t> ended_;
  /// For each frame, the slots of its live regions, in the order in which they were entered.
  std::vector<std::vector<uint32_t>> byFrame_;
};

} // namespace parapet::sim::ptx
