// One process's side of the protocol, and what it says on standard error.
#pragma once

#include "driver-shim/report/coverage.h"
#include "driver-shim/report/violation.h"
#include "sim/core/simulation.h"
#include "sim/ptx/launch.h"

#include <chrono>
#include <set>

namespace parapet::driver {

class Reporter {
public:
  /// With no folder, the program runs on its own, and only messages are written. `host` is that of the
  /// GPUs' CPU, if they have one.
  Reporter(const sim::Simulation &simulation, const sim::Simulation *host, std::string folder);

  /// Writes "parapet: MESSAGE" on standard error.
  void say(const std::string &message);
  /// Keeps a line on the terminal up to date, once a run has taken a while.
  void showProgress(const sim::ptx::Launch &launch, uint64_t blocksStarted);

  void kernelEnded(unsigned device, const sim::ptx::Launch &launch);
  void copyEnded(unsigned device, std::string_view direction, uint64_t bytes, sim::Cycle start,
                 sim::Cycle end);
  void cpuRan(sim::Cycle cycles) { sums_.cycles += cycles; }
  void hostRan(sim::Cycle start, sim::Cycle end);
  void traffic(sim::Cycle start, unsigned from, unsigned to, uint64_t messages);
  /// Also describes it on standard error, if it is the first of its kind at its line.
  void violation(const Violation &violation);
  void unsupported(const std::string &message);

  /// Writes what has gathered, unless it has just done so.
  void flushSoon();
  void flush(bool final);
  /// In a forked child: leaves to the parent all that has happened so far.
  void startAfresh();

private:
  using Clock = std::chrono::steady_clock;

  struct Sums {
    uint64_t launches = 0, cycles = 0, copyCycles = 0, hostCycles = 0;
    uint64_t deviceCycles = 0,
             busyCycles = 0; ///< Of kernels and copies together; and with the host's code too.
    uint64_t warpInstructions = 0, threadInstructions = 0, timedWarpInstructions = 0,
             timedThreadInstructions = 0;
  };

  void itemise(unsigned device, const sim::ptx::Launch &launch);
  void coverDevice(sim::Cycle start, sim::Cycle end);
  std::string takeTotals(bool final);
  void clearProgress();

  const sim::Simulation &simulation_, *host_;
  std::string folder_, file_, pending_;
  Clock::time_point startedAt_ = Clock::now(), flushedAt_, progressAt_;
  bool itemises_, onTerminal_, showingProgress_ = false;
  uint64_t kernels_ = 0;
  Coverage kernelTime_, copyTime_, deviceTime_, busyTime_;
  Sums sums_;                                                   ///< Since the last totals.
  std::map<std::string, std::string, std::less<>> kernelNames_; ///< As JSON strings, by symbol.
  std::map<std::pair<std::string, uint32_t>, sim::SiteCounts> lines_;
  std::map<std::string, uint64_t> reportedCounts_;
  sim::Cycle reportedCycles_ = 0;
  std::set<std::string> described_;
};

} // namespace parapet::driver
