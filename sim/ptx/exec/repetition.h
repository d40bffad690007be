// Finds out whether one warp is in a loop that only another thread's store could end.
#pragma once

#include "sim/ptx/exec/block.h"

#include <bitset>
#include <set>

namespace parapet::sim::ptx {

/// It notes the warp's state at one instruction, the anchor, and looks for that state to come back. Only the
/// registers that can reach a branch, an address or a store are compared, so a loop may count its rounds. From
/// then on, each period must run the same instructions and load the same values.
class Repetition {
public:
  /// It gives up on a warp whose state has not come back within `patience` instructions.
  explicit Repetition(uint64_t patience) : patience_(patience) {}

  /// Takes the place of Warp::step().
  LaneMask step(Warp &warp);

  bool repeats() const { return periods_ != 0; }
  /// The warp has done something new, or nothing else could be shown.
  bool progresses() const { return progresses_; }
  uint64_t periods() const { return periods_; }
  uint64_t steps() const { return steps_; }
  /// Whether it reads pinned memory, which another process may share.
  bool readsHostMemory() const { return readsHostMemory_; }

  /// From a first byte to just past a last one, in generic addresses.
  using Ranges = std::set<std::pair<uint64_t, uint64_t>>;
  /// What it updates with atomics whose results it ignores, as when it counts its tries. That is progress only if some
  /// warp has those bytes among the `accessed`.
  const Ranges &counted() const { return counted_; }
  /// False while those atomics find the same values in each period, as the release of a lock does.
  bool changesCounts() const { return changesCounts_; }
  const Ranges &accessed() const { return accessed_; }

private:
  /// Registers as they were at the anchor, by scoreboard entry. In a large function several share a bit.
  using Sources = std::bitset<256>;
  static constexpr size_t clockBit = 255;

  void anchor(const Warp &warp);
  void followDataFlow(const Op &op, LaneMask lanes, bool madeAccess);
  void noteLoad(const Warp &warp, const Op &op, std::span<const std::byte> registers);
  bool isBackAtAnchor(const Warp &warp) const;

  uint64_t patience_;
  uint64_t steps_ = 0;
  uint64_t periods_ = 0;
  bool progresses_ = false;
  bool changesCounts_ = false;
  bool readsHostMemory_ = false;

  struct Anchor {
    const Op *op = nullptr;
    const std::byte *frame = nullptr;
    LaneMask lanes = 0;
    uint64_t step = 0;
    uint64_t digest = 0;
    std::vector<std::byte> registers;
  } anchor_;
  Ranges counted_, accessed_;
  std::vector<Sources> sources_; ///< What each register's present value was computed from.
  Sources steering_;             ///< What has reached a branch, an address or a store.

  /// Digests of the instructions and the loaded values: in this period, and in the first.
  uint64_t signature_ = 0, firstSignature_ = 0;
  uint64_t countSignature_ = 0, firstCountSignature_ = 0; ///< Likewise, of the results that are ignored.
  uint64_t periodLength_ = 0;
};

} // namespace parapet::sim::ptx
