#include "runtime/softvn/stopwatch.h"

#include <algorithm>
#include <utility>

namespace parapet::runtime {
namespace {

/// A lap that is shorter has hardly lost its processor, and counts in full.
constexpr Nanoseconds checkInterval = 20 * microsecond;

/// That of an empty lap.
Nanoseconds leastLap() {
  static const Nanoseconds least = [] {
    Nanoseconds shortest = second;
    for (int attempt = 0; attempt < 100; ++attempt) {
      const Nanoseconds start = hostTime();
      shortest = std::min(shortest, hostTime() - start);
    }
    return shortest;
  }();
  return least;
}

} // namespace

Nanoseconds nanosecondsOf(const timespec &time) {
  constexpr time_t mostSeconds = 4'000'000'000;
  return std::clamp<time_t>(time.tv_sec, 0, mostSeconds) * second + time.tv_nsec;
}

timespec timespecOf(Nanoseconds time) { return {.tv_sec = time / second, .tv_nsec = time % second}; }

Nanoseconds hostTime(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanosecondsOf(time);
}

Nanoseconds Stopwatch::start() {
  startedAt_ = hostTime();
  if (startedAt_ - checkedAt_ > checkInterval) {
    usedAtCheck_ = hostTime(CLOCK_THREAD_CPUTIME_ID);
    checkedAt_ = hostTime();
    startedAt_ = checkedAt_;
  }
  return startedAt_;
}

Stopwatch::Lap Stopwatch::stop() {
  if (startedAt_ == 0) return {};

  const Nanoseconds now = hostTime();
  const Nanoseconds elapsed = std::max<Nanoseconds>(now - startedAt_ - leastLap(), 0);
  startedAt_ = 0;
  if (elapsed < checkInterval) return {elapsed, elapsed};

  const Nanoseconds lost = (now - checkedAt_) - (hostTime(CLOCK_THREAD_CPUTIME_ID) - usedAtCheck_);
  return {elapsed, std::clamp<Nanoseconds>(elapsed - lost, 0, elapsed)};
}

} // namespace parapet::runtime
