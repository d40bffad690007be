// The timing's side of a kernel whose blocks are executed ahead of their cycles.
//
//   RecordedKernel ── tasks ──▶ Recorder ──▶ BlockRecorder ── legs ──▶ RecordedBlock ──▶ the SM's warps
#pragma once

#include "sim/core/pool.h"
#include "sim/gpu/recording/recorder.h"
#include "sim/ptx/exec/functional.h"

namespace parapet::sim {

class GpuSet;
struct ResidentKernel;

class RecordedBlock {
public:
  /// If so, no more of it will be recorded, and each warp is executed by its SM once its legs have run out.
  bool isClosed() const { return !ticket_ && task_.outcome == RecordingTask::Outcome::Closed; }
  /// For one that is closed. The caller takes the block, and leaves any spare one.
  std::unique_ptr<ptx::Block> &block() { return task_.block; }

private:
  friend class RecordedKernel;
  struct HeldLegs {
    Legs legs;
    uint32_t unread;     ///< The warps that have not begun theirs.
    uint32_t unfinished; ///< Those that have not come to its end.
  };

  RecordingTask task_;
  Recorder::Ticket ticket_ = 0; ///< Of the task, until its results have been collected.
  std::vector<HeldLegs> held_;  ///< The oldest first.
  bool isScout_ = false;
};

class RecordedKernel {
public:
  /// Whether nothing about the launch or the run needs to see all of its execution in step with the timing.
  static bool suits(const GpuSet &gpus, ptx::Launch &launch);

  /// It records the blocks that the kernel has yet to start, up to `lead` of them before they do.
  RecordedKernel(GpuSet &gpus, const ResidentKernel &kernel, Coalescing coalescing, uint64_t lead);
  RecordedKernel(const RecordedKernel &) = delete;
  ~RecordedKernel() { recorder_.settle(); }

  /// The first block of the work that it has not asked for.
  uint64_t requestedBlocks() const { return std::max(nextBlock_, work_.nextBlock); }
  /// For the next block to start. Null if it is not recorded.
  RecordedBlock *takeBlock();
  void giveBack(RecordedBlock *block);

  /// Null if the warp has no more, and then the block is closed. Throws what the warp met there, if anything.
  const std::byte *nextLeg(RecordedBlock &block, unsigned warp);
  void legEnded(RecordedBlock &block, unsigned warp);

private:
  void requestBlock();
  void request(RecordedBlock &block, uint32_t warps, bool urgent);
  void requestMore(RecordedBlock &block, uint32_t warps);
  void collect(RecordedBlock &block);

  GpuSet &gpus_;
  Recorder &recorder_;
  const ptx::FunctionalWork &work_;
  const uint64_t &skippedBlocks_;
  const RecordingPlan plan_;
  const Coalescing coalescing_;
  uint64_t lead_;
  uint64_t nextBlock_;
  bool hasProbed_ = false;
  bool hasScout_ = false;
  const ptx::native::Code *code_ = nullptr;
  Pool<RecordedBlock> blocks_;
  std::deque<RecordedBlock *> ahead_;
};

} // namespace parapet::sim
