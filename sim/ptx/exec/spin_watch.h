// Finds out whether all the warps of a machine spin, so that none of them can ever release another.
#pragma once

#include "sim/ptx/exec/repetition.h"

#include <unordered_map>

namespace parapet::sim::ptx {

/// It costs nothing until many instructions have run with no block ending. Then it watches one warp, the scout, and
/// if that one repeats itself, all of them. The first warp that makes progress ends the attempt, and the next attempt
/// comes later and is more patient. Only one host thread may use it.
class SpinWatch {
public:
  // For the drivers.

  /// A block has ended, or the host has changed what the warps may see.
  void progressed() {
    if (watching_) stopWatching();
    instructions_ = 0;
    failures_ = 0;
    scout_ = nullptr;
    hasSeenSpinning_ = false;
    ++progressCount_;
  }
  /// This many more warp instructions have run.
  void ran(uint64_t instructions) {
    instructions_ += instructions;
    if (instructions_ >= firstInterval || watching_) [[unlikely]]
      startOrGiveUp();
  }
  /// While this holds, step() must take the place of Warp::step().
  bool watching() const { return watching_; }
  LaneMask step(Warp &warp);
  /// Whether the warp should pause, because warps that spin have kept the others from being scheduled.
  bool starvesOthers(const Warp &warp) const;
  /// Since the last progress: whether it has made an attempt, and whether a warp has repeated itself.
  bool hasLooked() const { return watching_ || failures_ != 0; }
  bool hasSeenSpinning() const { return hasSeenSpinning_; }

  // For whoever knows all the blocks.

  /// Whether it is time to call confirm().
  bool due() const { return watching_ && stepsSinceCheck_ >= checkSteps + warps_.size(); }
  /// True if, since the last time that it was true, every warp has only repeated itself or stood at a barrier.
  /// `hasUnseenWarps` says that some are timed from a recording, which may well make progress.
  bool confirm(std::span<Block *const> blocks, bool hasUnseenWarps);
  /// How often in a row it has been.
  uint64_t confirmations() const { return confirmations_; }
  bool readsHostMemory() const;
  /// How often progressed() has been called.
  uint64_t progressCount() const { return progressCount_; }

private:
  static constexpr uint64_t firstInterval = 1 << 21;
  static constexpr uint64_t checkSteps = 4096;

  struct Watched {
    Repetition repetition;
    uint64_t stepsAtMark = 0, periodsAtMark = 0;
  };

  uint64_t patience() const;
  void startOrGiveUp();
  void giveUp(const Warp *nextScout);
  void stopWatching();
  void mark();
  bool readsWhatIsCounted() const;

  bool watching_ = false;
  bool scouting_ = false;
  bool starved_ = false;
  bool marked_ = false;
  bool hasSeenSpinning_ = false;
  uint64_t instructions_ = 0; ///< Since the last progress, attempt or confirmation.
  uint64_t stepsSinceCheck_ = 0;
  uint64_t confirmations_ = 0;
  uint64_t progressCount_ = 0;
  unsigned failures_ = 0;
  const Warp *scout_ = nullptr;
  std::unordered_map<const Warp *, Watched> warps_;
};

/// Where the warps of a kernel's resident blocks stand. Its message has a line for each place, after a line break.
Fault describeSpin(std::span<Block *const> blocks, uint64_t unstartedBlocks);

} // namespace parapet::sim::ptx
