// The time that a traced program sees once it has threads.
#pragma once

#include "runtime/softvn/stopwatch.h"
#include "sim/cpu/cpu.h"

namespace parapet::runtime {

/// By the host's clock, traced code is hundreds of times too slow, so one thread's timeout would expire long before
/// another had done its work. This clock counts the simulated time of traced code, the real time of all other code, and
/// the time for which the whole program is idle. Only the thread whose turn it is may use it.
class ProgramClock {
public:
  /// It is reached in simulated and idle time, which is the same in every run. But a program that does little else
  /// than call untraced code would hardly get there, so that code's time has a limit of its own.
  struct Deadline {
    Nanoseconds simulated, foreign;
  };

  explicit ProgramClock(const sim::cpu::Cpu &cpu);

  /// False for the clocks of processor time.
  static bool replaces(clockid_t clock);
  timespec read(clockid_t clock) const;
  /// What the host's clock will show at that time, if the two keep step from now on.
  timespec toHost(clockid_t clock, const timespec &time) const;
  Nanoseconds elapsed() const { return simulated() + foreign_; }

  Deadline after(Nanoseconds duration) const;
  Deadline at(clockid_t clock, const timespec &time) const;
  /// 0 once it has passed.
  Nanoseconds until(const Deadline &deadline) const;

  void addIdle(Nanoseconds time) { idle_ += time; }
  void addForeign(Nanoseconds time) { foreign_ += time; }

private:
  Nanoseconds simulated() const { return Nanoseconds(cpu_.nanoseconds()) - simulatedAtStart_ + idle_; }

  const sim::cpu::Cpu &cpu_;
  Nanoseconds simulatedAtStart_;
  Nanoseconds idle_ = 0;
  Nanoseconds foreign_ = 0;
  std::array<Nanoseconds, CLOCK_TAI + 1> starts_{}; ///< By clock.
};

} // namespace parapet::runtime
