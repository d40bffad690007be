// Runs warps by a kernel's native code where it can, and by the interpreter elsewhere.
#pragma once

#include "sim/ptx/exec/block.h"
#include "sim/ptx/exec/native/code.h"

namespace parapet::sim::ptx::native {

/// For one host thread.
class Runner {
public:
  bool isStarted() const { return code_ != nullptr; }
  /// No memory may be freed from now until stop().
  void start(const Code &code, Grid &grid);
  /// Tells the guards what they have missed. It may be called when it is not started.
  void stop();

  /// Runs up to `left` instructions, until the warp waits, spins or is traced, and returns how many are left. Throws
  /// Fault.
  uint64_t run(Warp &warp, uint64_t left);

  struct Straight {
    uint32_t instructions = 0;
    bool mustInterpret = true; ///< The one at which the warp now stands.
  };
  /// Runs instructions that follow each other and access no memory, as far as the next branch. Do not mix it with run().
  Straight runStraight(Warp &warp) {
    const Code::Instruction &next = code_->instructions[warp.next().index];
    const Entry entry = next.entries[warp.activeLanes() == allLanes];
    if (!entry || next.access || !warp.jumpsPlainly()) return {};

    select(warp);
    const bool mustInterpret = enter(entry, warp, next.straight);
    return {uint32_t(next.straight - context_.left), mustInterpret && context_.left != 0};
  }

private:
  void select(Warp &warp) {
    context_.warp = &warp;
    context_.threadIndexes = reinterpret_cast<const std::byte *>(grid_->threadIndexes.data()) +
                             size_t{warp.index()} * 3 * warpLanes * sizeof(uint32_t);
  }

  /// Returns whether the next instruction is for the interpreter.
  // UBSan looks for a signature before each function that is called through a pointer.
  [[clang::no_sanitize("function")]] bool enter(Entry entry, Warp &warp, uint64_t left) {
    const LaneMask active = warp.activeLanes();
    context_.joinRank = warp.joinRank();
    context_.idleLanes = 0;
    const uint32_t outcome = entry(warp.writableRegisters(), &context_, active, left);

    const uint64_t done = left - context_.left;
    warp.skipTo(*code_->firstOps[outcome / 2], done, done * std::popcount(active) - context_.idleLanes);
    if (!(outcome & mustInterpret)) warp.reconverge();
    return (outcome & mustInterpret) != 0;
  }

  void interpret(Warp &warp);
  void openWindow(Window &window, const WarpAccess &access);
  void closeWindow(Window &window) const;
  void closeWindows();

  const Code *code_ = nullptr;
  Grid *grid_ = nullptr;
  Context context_{};
  std::vector<Window> windows_;
  std::vector<uint32_t> touched_; ///< The windows that are not as new.
  bool usesWindows_ = false;
};

} // namespace parapet::sim::ptx::native
