#include "driver-shim/host_threads.h"

#include "sim/core/own_thread.h"
#include "sim/core/processes.h"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <pthread.h>
#include <thread>

namespace parapet::driver {
namespace {

struct ThreadCensus {
  int total = 0;
  int awake = 0;
};

ThreadCensus takeCensus() {
  ThreadCensus census;
  std::error_code error;
  for (const auto &task : std::filesystem::directory_iterator("/proc/self/task", error)) {
    const std::optional<sim::ProcessStatus> thread = sim::processStatus(task.path());
    if (!thread || thread->name.starts_with(sim::ownThreadPrefix)) continue;
    ++census.total;
    if (thread->state != 'S') ++census.awake;
  }
  return census;
}

} // namespace

int programThreads() { return std::max(1, takeCensus().total); }

void whileProgramSleeps(std::function<void()> action) {
  sim::startOwnThread("idle", [action = std::move(action)] {
    // Both signs are needed: a thread that is starved uses no time, and a busy one may be asleep just now.
    constexpr std::clock_t idleTime = CLOCKS_PER_SEC / 200;
    for (;;) {
      const std::clock_t before = std::clock();
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      if (std::clock() - before < idleTime && takeCensus().awake == 0) action();
    }
  }).detach();
}

} // namespace parapet::driver
