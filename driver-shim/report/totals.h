// What a process adds up, as records of the results' schema (schema.h).
#pragma once

#include <cstdint>

namespace parapet::driver {

/// The sums that the results have as they are.
struct Totals {
  uint64_t launches = 0;
  uint64_t refusedLaunches = 0;
  uint64_t droppedLaunches = 0;
  uint64_t faultedLaunches = 0;
  uint64_t deadlockedLaunches = 0;
  uint64_t cycles = 0;
  uint64_t copyCycles = 0;
  uint64_t hostCycles = 0;
  uint64_t elapsedCycles = 0;
  uint64_t warpInstructions = 0;
  uint64_t threadInstructions = 0;
  uint64_t timedWarpInstructions = 0;
  uint64_t timedThreadInstructions = 0;

  static void fields(auto &&visit, auto &...each) {
    visit("launches", each.launches...);
    visit("refused_launches", each.refusedLaunches...);
    visit("dropped_launches", each.droppedLaunches...);
    visit("faulted_launches", each.faultedLaunches...);
    visit("deadlocked_launches", each.deadlockedLaunches...);
    visit("cycles", each.cycles...);
    visit("copy_cycles", each.copyCycles...);
    visit("host_cycles", each.hostCycles...);
    visit("elapsed_cycles", each.elapsedCycles...);
    visit("warp_instructions", each.warpInstructions...);
    visit("thread_instructions", each.threadInstructions...);
    visit("timed_warp_instructions", each.timedWarpInstructions...);
    visit("timed_thread_instructions", each.timedThreadInstructions...);
  }
};

/// With those from which the supervisor derives further results.
struct ProcessTotals : Totals {
  uint64_t launchDigest = 0; ///< The sum of each launch's, which covers its kernel and its dimensions.
  uint64_t deviceCycles = 0; ///< Of kernels and copies together.
  uint64_t busyCycles = 0;   ///< Of those and the host's code.
  uint64_t untimedNanoseconds = 0;

  static void fields(auto &&visit, auto &...each) {
    Totals::fields(visit, each...);
    visit("launch_digest", each.launchDigest...);
    visit("device_cycles", each.deviceCycles...);
    visit("busy_cycles", each.busyCycles...);
    visit("untimed_nanoseconds", each.untimedNanoseconds...);
  }
};

} // namespace parapet::driver
