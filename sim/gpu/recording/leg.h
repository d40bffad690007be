// A *leg* is a stretch of one warp's execution, with all that its timing depends on.
//
//   leg    = { run }, a Run with no instructions that says where the warp stands, LegTotals
//   run    = Run, and for each of its instructions in turn:
//              Passes, if it has its own
//              for Unit::Memory, a byte that counts its accesses; and for each an AccessSummary, a byte that counts
//                its transactions, and those
//              for any other that is Op::Ordered, a Meeting
#pragma once

#include "sim/gpu/passes.h"

#include <cstring>

namespace parapet::sim {

/// Instructions that follow each other in the program.
struct [[gnu::packed]] Run {
  const ptx::Op *first;
  uint32_t instructions;
};

/// What a barrier or an exit has done to the warp as a whole.
enum class Meeting : uint8_t { None, Waits, Exits };

struct LegTotals {
  uint32_t warpInstructions, threadInstructions, sharedAccesses, sharedPasses;
};

class LegWriter {
public:
  void start() {
    size_ = 0;
    expected_ = nullptr;
    instructions_ = 0;
    sharedAccesses = 0;
    sharedPasses = 0;
  }

  /// Instructions from `first` on have run. `following` is the op after the last of them in the program.
  void ran(const ptx::Op &first, uint32_t instructions, const ptx::Op *following) {
    if (&first != expected_) startRun(first);
    expected_ = following;
    instructions_ += instructions;
  }
  template <class T> void put(const T &value) { put(&value, sizeof value); }
  void put(const void *from, size_t bytes) {
    if (size_ + bytes > bytes_.size()) [[unlikely]]
      bytes_.resize(2 * (size_ + bytes));
    std::memcpy(bytes_.data() + size_, from, bytes);
    size_ += bytes;
  }
  void finish(const ptx::Op &next, uint32_t threadInstructions) {
    startRun(next);
    put(LegTotals{instructions_, threadInstructions, uint32_t(sharedAccesses), uint32_t(sharedPasses)});
  }

  uint32_t instructions() const { return instructions_; }
  std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }

  uint64_t sharedAccesses = 0, sharedPasses = 0;

private:
  void startRun(const ptx::Op &first) {
    if (size_ != 0) {
      const uint32_t length = instructions_ - instructionsBeforeRun_;
      std::memcpy(bytes_.data() + runAt_ + offsetof(Run, instructions), &length, sizeof length);
    }

    runAt_ = size_;
    instructionsBeforeRun_ = instructions_;
    put(Run{&first, 0});
  }

  std::vector<std::byte> bytes_;
  size_t size_ = 0, runAt_ = 0;
  const ptx::Op *expected_ = nullptr;
  uint32_t instructions_ = 0, instructionsBeforeRun_ = 0;
};

class LegReader {
public:
  LegReader() = default;
  /// It stands at this op, with no leg.
  explicit LegReader(const ptx::Op &op) : op_(&op) {}
  explicit LegReader(const std::byte *leg) : at_(leg) { startRun(); }

  /// Null in one that has been made with no arguments.
  const ptx::Op *op() const { return op_; }
  /// If so, its totals are next.
  bool hasEnded() const { return left_ == 0; }

  template <class T> T take() {
    T value;
    take(&value, sizeof value);
    return value;
  }
  void take(void *into, size_t bytes) {
    std::memcpy(into, at_, bytes);
    at_ += bytes;
  }
  /// Once all of the op's data has been taken.
  [[gnu::always_inline]] void advance() {
    // Thousands of warps read their legs in turns, which the host's prefetcher cannot follow.
    __builtin_prefetch(at_ + 64);

    op_ += op_->length;
    --left_;
    if (left_ == 0) startRun();
  }

private:
  void startRun() {
    const auto run = take<Run>();
    op_ = run.first;
    left_ = run.instructions;
  }

  const ptx::Op *op_ = nullptr;
  const std::byte *at_ = nullptr;
  uint32_t left_ = 0;
};

} // namespace parapet::sim
