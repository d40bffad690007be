// Executes a block ahead of its timing, and writes a leg for each warp.
#pragma once

#include "sim/gpu/recording/leg.h"
#include "sim/gpu/recording/plan.h"
#include "sim/ptx/exec/native/runner.h"

namespace parapet::sim {

/// The legs that one task has recorded.
struct Legs {
  const std::byte *of(unsigned warp) const {
    uint32_t start = 0;
    std::memcpy(&start, bytes.get() + warp * sizeof start, sizeof start);
    return bytes.get() + start;
  }

  std::unique_ptr<std::byte[]> bytes; ///< They begin with where each warp's starts.
  uint32_t warps = 0;                 ///< A bit for each that has one.
};

/// To take one block further.
struct RecordingTask {
  enum class Outcome : uint8_t {
    Paused,
    Finished,
    Closed, ///< Some warp stands at an instruction that is in step, or has faulted.
  };

  ptx::Grid *grid = nullptr;
  const RecordingPlan *plan = nullptr;
  const ptx::native::Code *code = nullptr; ///< May be null.
  Coalescing coalescing{};
  uint64_t blockIndex = 0;
  bool startsBlock = true;
  uint32_t warps = 0; ///< A bit for each that is to run.
  /// The block, unless it has yet to start or has finished. Then it is spare storage, or null.
  std::unique_ptr<ptx::Block> block;

  // Results.
  Outcome outcome = Outcome::Paused;
  Legs legs;
  uint64_t warpInstructions = 0, threadInstructions = 0;
  std::exception_ptr fault; ///< It comes after the leg of `faultingWarp`.
  unsigned faultingWarp = 0;
};

/// Between tasks no warp waits at a barrier, so the timing can count arrivals itself, and can take over the execution
/// of each warp where its legs end.
class BlockRecorder {
public:
  void run(RecordingTask &task);

private:
  enum class Stop : uint8_t { Meeting, Full, InStep, Exited };

  void runPhases(ptx::Block &block);
  bool meet(ptx::Block &block);
  Stop runWarp(ptx::Warp &warp);
  std::optional<Stop> stopAt(const ptx::Warp &warp, const ptx::Op &op) const;
  void step(ptx::Warp &warp, Meeting meeting);
  void writeAccesses(LegWriter &leg);
  void collectLegs(ptx::Block &block);

  RecordingTask *task_ = nullptr;
  ptx::Processor processor_{.timed = true};
  ptx::native::Runner native_;
  /// Blocks start here, so that those which finish in one task all use the same of the host's lines.
  std::unique_ptr<ptx::Block> fresh_;
  std::array<LegWriter, ptx::Block::maxWarps> legs_;
  ptx::Warp *stepping_ = nullptr;
  const ptx::Op *steppingOp_ = nullptr;
};

} // namespace parapet::sim
