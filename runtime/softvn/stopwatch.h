// Measures on the host how long one thread runs code that the CPU model does not time.
#pragma once

#include <cstdint>
#include <ctime>

namespace parapet::runtime {

using Nanoseconds = int64_t;
constexpr Nanoseconds microsecond = 1000;
constexpr Nanoseconds millisecond = 1000 * microsecond;
constexpr Nanoseconds second = 1000 * millisecond;

/// Times beyond a century are cut short, so that no sum of two overflows.
Nanoseconds nanosecondsOf(const timespec &time);
timespec timespecOf(Nanoseconds time);
/// The real one, unless the thread isTraced().
Nanoseconds hostTime(clockid_t clock = CLOCK_MONOTONIC);

class Stopwatch {
public:
  struct Lap {
    Nanoseconds elapsed = 0;
    Nanoseconds busy = 0; ///< Without the time for which the thread was blocked or preempted.
  };

  /// Returns the time.
  Nanoseconds start();
  /// Empty if it is not running.
  Lap stop();

private:
  Nanoseconds startedAt_ = 0;
  /// A recent time, and what the thread had used of a processor by then. To read that takes a system call.
  Nanoseconds checkedAt_ = 0, usedAtCheck_ = 0;
};

} // namespace parapet::runtime
