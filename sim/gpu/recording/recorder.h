// Runs recording tasks: on a second host thread if there is one, and otherwise when their results are needed.
#pragma once

#include "sim/gpu/recording/block_recorder.h"

#include <condition_variable>
#include <thread>

namespace parapet::sim {

/// Tasks run one at a time, in the order in which they were requested, whichever thread runs them. Nothing else touches
/// what they read or write until settle(), so no result depends on the number of threads.
class Recorder {
public:
  explicit Recorder(bool hasHelper) : hasHelper_(hasHelper) {}
  Recorder(const Recorder &) = delete;
  ~Recorder();

  /// Counts the requests from 1.
  using Ticket = uint64_t;
  /// Waking the helper takes as long as a small task, so it sleeps until several wait, or one that is `urgent`.
  Ticket request(RecordingTask &task, bool urgent);
  void await(Ticket ticket) {
    if (done_.load(std::memory_order_acquire) < ticket) runOrWait(ticket);
  }
  /// Call it before anything but the timing of the one running launch touches memory or a block.
  void settle() { await(requested_); }
  /// In a forked child, which has no helper, and must leave alone what the parent's may have held.
  void forgetHelper() { std::ignore = std::exchange(team_, std::make_unique<Team>()).release(); }

private:
  struct Team {
    std::mutex mutex;
    std::condition_variable hasWork;
    std::deque<RecordingTask *> queue;
    std::thread helper;
    bool isBusy = false; ///< With a task, on either thread.
    bool helperSleeps = true;
    bool isDismissed = false;
  };

  void runOrWait(Ticket ticket);
  void runNext(std::unique_lock<std::mutex> &lock);
  void help();

  const bool hasHelper_;
  std::unique_ptr<Team> team_ = std::make_unique<Team>();
  Ticket requested_ = 0;
  alignas(64) std::atomic<Ticket> done_ = 0;
  BlockRecorder blockRecorder_;
};

} // namespace parapet::sim
