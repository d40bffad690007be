#include "sim/gpu/recording/block_recorder.h"

#include "sim/ptx/exec/host_float.h"

namespace parapet::sim {
namespace {

/// A leg ends when it has reached either.
constexpr uint32_t longestLeg = 4096;
constexpr size_t largestLeg = 8 * KiB;

bool isExit(const ptx::Op &op) { return op.form().is(ptx::Opcode::Ret, ptx::Opcode::Exit); }

} // namespace

void BlockRecorder::run(RecordingTask &task) {
  const ptx::HostFloatScope plainArithmetic;
  task_ = &task;
  task.outcome = RecordingTask::Outcome::Paused;
  task.warpInstructions = 0;
  task.threadInstructions = 0;
  if (task.code) native_.start(*task.code, *task.grid);

  if (!fresh_) fresh_ = std::make_unique<ptx::Block>();
  ptx::Block &block = task.startsBlock ? *fresh_ : *task.block;
  if (task.startsBlock) block.start(*task.grid, processor_, task.blockIndex);
  for (LegWriter &leg : std::span(legs_).first(block.warps().size())) leg.start();

  try {
    runPhases(block);
  } catch (...) {
    task.fault = std::current_exception();
    task.faultingWarp = stepping_->index();
    task.outcome = RecordingTask::Outcome::Closed;
    stepping_->skipTo(*steppingOp_, 0, 0);
    processor_.earlierAccesses.clear();
  }
  if (block.finished()) task.outcome = RecordingTask::Outcome::Finished;

  collectLegs(block);
  block.takeCounts(task.warpInstructions, task.threadInstructions);
  if (task.startsBlock && !block.finished()) std::swap(task.block, fresh_);
  native_.stop();
}

/// In a phase, each warp runs up to a barrier or its exit. They take those only if all have come so far.
void BlockRecorder::runPhases(ptx::Block &block) {
  while (!block.finished()) {
    bool allHaveCome = true;
    for (const std::unique_ptr<ptx::Warp> &warp : block.warps()) {
      const Stop stop = runWarp(*warp);
      allHaveCome &= stop == Stop::Meeting || stop == Stop::Exited;
      if (stop == Stop::InStep) task_->outcome = RecordingTask::Outcome::Closed;
    }
    if (!allHaveCome) return;

    if (!meet(block)) {
      task_->outcome = RecordingTask::Outcome::Closed;
      return;
    }
  }
}

/// False, with nothing done, unless there is one barrier among them, which is for the whole block.
bool BlockRecorder::meet(ptx::Block &block) {
  std::optional<uint32_t> barrier;
  for (const std::unique_ptr<ptx::Warp> &warp : block.warps()) {
    if (warp->finished() || warp->next().unit != ptx::Unit::Barrier) continue;

    const ptx::Op &op = warp->next();
    if (op.length != 1) return false;
    const auto [number, threads] = ptx::Block::barrierNamedBy(*warp, op, warp->activeLanes());
    if (threads != 0 || number != barrier.value_or(number)) return false;
    barrier = number;
  }

  for (const std::unique_ptr<ptx::Warp> &warp : block.warps())
    if (!warp->finished()) step(*warp, isExit(warp->next()) ? Meeting::Exits : Meeting::Waits);
  block.takeReleased();
  return true;
}

BlockRecorder::Stop BlockRecorder::runWarp(ptx::Warp &warp) {
  LegWriter &leg = legs_[warp.index()];
  const uint32_t longest = (task_->warps >> warp.index() & 1) != 0 ? longestLeg : 0;

  // Native code must not move a leg's end, so one ends only where a run of native code would too.
  bool mayEnd = true, mustInterpret = false;
  while (!warp.finished()) {
    const ptx::Op &op = warp.next();
    if (mayEnd && (leg.instructions() >= longest || leg.bytes().size() >= largestLeg)) return Stop::Full;

    if (op.flags & ptx::Op::Ordered) {
      const std::optional<Stop> stop = stopAt(warp, op);
      if (stop && stop != Stop::Exited) return *stop;
      step(warp, stop ? Meeting::Exits : Meeting::None);
    } else if (!native_.isStarted() || mustInterpret) {
      step(warp, Meeting::None);
    } else {
      const ptx::native::Runner::Straight straight = native_.runStraight(warp);
      if (straight.instructions != 0) {
        const ptx::Op &last = *task_->code->firstOps[op.index + straight.instructions - 1];
        leg.ran(op, straight.instructions, &last + last.length);
        mayEnd = last.unit == ptx::Unit::Branch;
        mustInterpret = straight.mustInterpret;
        continue;
      }
      step(warp, Meeting::None);
    }

    mayEnd = op.unit == ptx::Unit::Branch;
    mustInterpret = false;
  }
  return Stop::Exited;
}

/// For an op that is Op::Ordered. Exited means that the warp may exit at once.
std::optional<BlockRecorder::Stop> BlockRecorder::stopAt(const ptx::Warp &warp, const ptx::Op &op) const {
  if (task_->plan->isInStep(op)) return Stop::InStep;
  if (op.unit == ptx::Unit::Memory) return std::nullopt;

  const ptx::LaneMask lanes = warp.nextLanes();
  const bool isWhole = lanes == warp.liveLanes();
  if (op.unit == ptx::Unit::Barrier && lanes != 0) return isWhole ? Stop::Meeting : Stop::InStep;
  if (!isWhole) return std::nullopt;
  return task_->plan->hasBarriers() ? Stop::Meeting : Stop::Exited;
}

[[gnu::always_inline]] inline void BlockRecorder::step(ptx::Warp &warp, Meeting meeting) {
  const ptx::Op &op = warp.next();
  LegWriter &leg = legs_[warp.index()];
  stepping_ = &warp;
  steppingOp_ = &op;
  processor_.access.lanes = 0;
  const ptx::LaneMask lanes = warp.step();
  leg.ran(op, 1, &op + op.length);

  if (hasOwnPasses(op))
    leg.put(lanes != 0 ? countPasses(op, processor_, leg.sharedAccesses, leg.sharedPasses)
                       : fixedPassesOf(op));
  if (op.unit == ptx::Unit::Memory)
    writeAccesses(leg);
  else if (op.flags & ptx::Op::Ordered)
    leg.put(meeting);
  processor_.earlierAccesses.clear();
}

/// Local addresses are as if the warp's memory began at 0, since it has no place in an SM yet.
void BlockRecorder::writeAccesses(LegWriter &leg) {
  const Coalescing &coalescing = task_->coalescing;
  const std::span<const ptx::WarpAccess> accesses = accessesOf(processor_);
  leg.put(uint8_t(std::ranges::count_if(accesses, goesToL1)));

  for (const ptx::WarpAccess &access : accesses) {
    if (!goesToL1(access)) continue;

    Transactions transactions;
    if (access.space == ptx::Space::Local)
      coalesceLocal(access, {}, coalescing.localStride, coalescing.blockBytes, transactions);
    else
      coalesce(access, coalescing.blockBytes, transactions);

    leg.put(AccessSummary::of(access, coalescing.hasBanks && readsL1Banks(access) ? bankPasses(access) : 0));
    leg.put(uint8_t(transactions.count));
    for (const Transaction &transaction : transactions.all()) leg.put(transaction);
  }
}

void BlockRecorder::collectLegs(ptx::Block &block) {
  Legs &result = task_->legs;
  std::array<uint32_t, ptx::Block::maxWarps> starts{};
  const size_t tableBytes = block.warps().size() * sizeof(uint32_t);

  size_t size = tableBytes;
  result.warps = 0;
  for (const std::unique_ptr<ptx::Warp> &warp : block.warps()) {
    LegWriter &leg = legs_[warp->index()];
    if (leg.instructions() == 0) continue;

    leg.finish(warp->next(), warp->threadInstructions);
    result.warps |= 1U << warp->index();
    starts[warp->index()] = size;
    size += leg.bytes().size();
  }

  result.bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  std::memcpy(result.bytes.get(), starts.data(), tableBytes);
  ptx::forEachLane(result.warps, [&](unsigned warp) {
    std::ranges::copy(legs_[warp].bytes(), result.bytes.get() + starts[warp]);
  });
}

} // namespace parapet::sim
