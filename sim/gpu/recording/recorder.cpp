#include "sim/gpu/recording/recorder.h"

#include "sim/core/own_thread.h"

namespace parapet::sim {
namespace {

constexpr size_t tasksWorthWaking = 16;

} // namespace

Recorder::~Recorder() {
  if (!team_->helper.joinable()) return;
  {
    const std::lock_guard lock(team_->mutex);
    team_->isDismissed = true;
  }
  team_->hasWork.notify_one();
  team_->helper.join();
}

Recorder::Ticket Recorder::request(RecordingTask &task, bool urgent) {
  std::unique_lock lock(team_->mutex);
  team_->queue.push_back(&task);
  const bool wakes = hasHelper_ && team_->helperSleeps && (urgent || team_->queue.size() >= tasksWorthWaking);
  if (wakes) team_->helperSleeps = false;
  lock.unlock();

  if (wakes && !team_->helper.joinable()) team_->helper = startOwnThread("recorder", [this] { help(); });
  if (wakes) team_->hasWork.notify_one();
  ++requested_;
  return requested_;
}

void Recorder::runOrWait(Ticket ticket) {
  while (done_.load(std::memory_order_acquire) < ticket) {
    std::unique_lock lock(team_->mutex);
    if (!team_->isBusy && !team_->queue.empty()) {
      runNext(lock);
      continue;
    }

    // A task takes a few milliseconds at most, and most take less than a sleep and a wake-up would.
    const Ticket seen = done_.load(std::memory_order_relaxed);
    lock.unlock();
    while (seen < ticket && done_.load(std::memory_order_relaxed) == seen) std::this_thread::yield();
  }
}

void Recorder::runNext(std::unique_lock<std::mutex> &lock) {
  RecordingTask &task = *team_->queue.front();
  team_->queue.pop_front();
  team_->isBusy = true;
  lock.unlock();

  blockRecorder_.run(task);

  lock.lock();
  team_->isBusy = false;
  done_.fetch_add(1, std::memory_order_release);
}

void Recorder::help() {
  Team &team = *team_;
  std::unique_lock lock(team.mutex);
  while (!team.isDismissed) {
    if (!team.isBusy && !team.queue.empty()) {
      runNext(lock);
      continue;
    }

    team.helperSleeps = true;
    team.hasWork.wait(lock, [&] { return team.isDismissed || !team.helperSleeps; });
  }
}

} // namespace parapet::sim
