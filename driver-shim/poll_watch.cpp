#include "driver-shim/poll_watch.h"

#include "driver-shim/lock.h"
#include "sim/core/own_thread.h"
#include "sim/system/system.h"

#include <cstring>

namespace parapet::driver {
namespace {

using namespace std::chrono_literals;
using Suspicion = PollWatch::Suspicion;

/// A program that acts this soon after the work has run was polling for it.
constexpr std::chrono::milliseconds prompt = 50ms;
constexpr std::chrono::microseconds shortestLook = 200us;
constexpr std::chrono::microseconds longestLook = 20ms;
/// The thread ends after this long with nothing to watch, since a process cannot end while it has one.
constexpr std::chrono::milliseconds linger = 500ms;

/// How long the program may leave the work alone.
std::chrono::milliseconds patienceAt(Suspicion suspicion) {
  switch (suspicion) {
  case Suspicion::Known: return 1ms;
  case Suspicion::Strong: return 500ms;
  default: return 5s;
  }
}

bool pointsToPinnedMemory(std::span<const std::byte> parameters, const sim::AddressSpace &memory) {
  for (size_t offset = 0; offset + sizeof(uint64_t) <= parameters.size(); offset += sizeof(uint64_t)) {
    sim::VirtualAddress address;
    std::memcpy(&address.value, &parameters[offset], sizeof address.value);
    const sim::MemoryObject *object = memory.find(address);
    if (object && object->placement == sim::Placement::Host) return true;
  }
  return false;
}

} // namespace

Suspicion PollWatch::suspicionOf(const Work &work) const {
  // Device memory has the lowest addresses.
  const sim::AddressSpace &memory = session_.memory();
  const auto &objects = memory.liveObjects();
  if (objects.empty() || objects.rbegin()->second->placement == sim::Placement::Device)
    return Suspicion::None;

  const auto *run = std::get_if<KernelRun>(&work);
  const sim::ptx::Program *kernel = run ? run->launch->program : nullptr;
  if (polledKernels_.contains(kernel)) return Suspicion::Known;
  if (run && pointsToPinnedMemory(run->launch->parameters, memory)) return Suspicion::Strong;
  return Suspicion::Weak;
}

void PollWatch::submitted(const Work &work, uint64_t queue) {
  noteAction();
  if (ranEarlyIn_ && ranEarlyIn_ != queue && !session_.configuration().functional) {
    ranEarlyIn_.reset();
    session_.warn({"ran-early",
                   "the program left queued work alone for long, so Parapet ran it in case the host was "
                   "polling for it. On a faster host it may overlap with later work, and take other cycles"});
  }

  onlyQueue_ = onlyQueue_.value_or(queue) == queue ? queue : 0;

  const auto *run = std::get_if<KernelRun>(&work);
  lastKernel_ = run ? run->launch->program : nullptr;
  // Only the last command can be the known one.
  suspicion_ = std::max(std::min(suspicion_.load(), Suspicion::Strong), suspicionOf(work));
  if (suspicion_ != Suspicion::None && !hasThread_.exchange(true)) startThread();
}

/// A std::thread keeps its state on the heap, which LeakSanitizer would report in a forked child of the program.
void PollWatch::startThread() {
  sigset_t all;
  sigfillset(&all);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &all);

  const auto body = [](void *self) -> void * {
    static_cast<PollWatch *>(self)->watch();
    return nullptr;
  };
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, body, this) == 0) {
    pthread_setname_np(thread, std::string(sim::ownThreadPrefix).append("polls").c_str());
    pthread_detach(thread);
  } else {
    hasThread_ = false;
  }
  pthread_attr_destroy(&attributes);
}

void PollWatch::allWorkEnded() {
  suspicion_ = Suspicion::None;
  onlyQueue_.reset();
}

void PollWatch::programRunsWork() {
  noteAction();
  ranEarlyIn_.reset();
}

void PollWatch::forgetThread() { hasThread_ = false; }

void PollWatch::noteAction() {
  ++actions_;
  if (!ranEarlyAt_) return;

  const Clock::duration sinceEarlyRun = Clock::now() - *ranEarlyAt_;
  ranEarlyAt_.reset();
  if (sinceEarlyRun > prompt) return;

  polledKernels_.insert(lastKernel_);
  ranEarlyIn_.reset();
}

void PollWatch::watch() {
  uint64_t actions = actions_;
  Clock::time_point since = Clock::now();
  Clock::time_point lastKnown;
  for (;;) {
    std::this_thread::sleep_for(Clock::now() - lastKnown < linger ? shortestLook : longestLook);
    const Suspicion suspicion = suspicion_;
    if (suspicion == Suspicion::Known) lastKnown = Clock::now();

    if (const uint64_t present = actions_; present != actions) {
      actions = present;
      since = Clock::now();
    } else if (suspicion != Suspicion::None && Clock::now() - since > patienceAt(suspicion)) {
      runEarly(actions);
      since = Clock::now();
    } else if (suspicion == Suspicion::None && Clock::now() - since > linger) {
      // Work may have come since that look.
      hasThread_ = false;
      if (suspicion_ == Suspicion::None || hasThread_.exchange(true)) return;
    }
  }
}

void PollWatch::runEarly(uint64_t actions) {
  const Lock lock;
  if (actions_ != actions) return;

  actionsAtStart_ = actions;
  ranEarlyIn_ = onlyQueue_;
  runQueuedWork_();
  if (!programHasActed()) ranEarlyAt_ = Clock::now();
}

} // namespace parapet::driver
