// Runs kernels with no timing, on all of the host's cores.
#pragma once

#include "sim/ptx/exec/block.h"

#include <deque>
#include <functional>

namespace parapet::sim::ptx {

class SpinWatch;
namespace native {
class Code;
}

/// If it is set, it is called now and then with the warp instructions that a kernel has run since the last call. It
/// gives the kernel's native code, or null.
using CodeFinder = std::function<const native::Code *(const Program &, uint64_t instructions)>;

/// What is left to do of a grid.
struct FunctionalWork {
  Grid &grid;
  uint64_t nextBlock = 0;                     ///< Blocks before it have been started, here or elsewhere.
  uint64_t endBlock = 0;                      ///< Those from here on run elsewhere.
  std::deque<std::unique_ptr<Block>> started; ///< Those before nextBlock that are still to be finished.
  uint64_t room = ~uint64_t{0};               ///< How many blocks the GPU can hold at once.
  /// Another kernel may be what its blocks wait for, so it pauses as soon as they all seem to.
  bool othersWait = false;
  /// Its blocks wait in a way that does not look like polling, so all that fit must be started and take turns.
  bool takesTurns = false;
  unsigned pauses = 0;
  /// Called now and then, on the calling thread, with the number of blocks that have been started. True pauses it.
  std::function<bool(uint64_t)> progress;

  bool canStartBlock() const { return nextBlock < endBlock && started.size() < room; }
};

class FunctionalRunner {
public:
  explicit FunctionalRunner(unsigned threads);
  ~FunctionalRunner();

  /// Returns true at the grid's end or its first fault, with the results in its launch. Returns false for a pause,
  /// which comes when a block has run for long: it may be waiting for another kernel, a copy or the host.
  bool run(FunctionalWork &work, SpinWatch &spinWatch, const CodeFinder &findCode = nullptr);

private:
  class Team;
  std::unique_ptr<Team> team_;
};

} // namespace parapet::sim::ptx
