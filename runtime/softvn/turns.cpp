#include "runtime/softvn/turns.h"

#include "runtime/softvn/hooks.h"

#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace parapet::runtime {
namespace {

/// How long a thread keeps the turn while it is blocked, or runs, in one untraced call. The order of the turns should
/// not hang on a slow write or a long sort. But once a thread has lost its turn, more are likely to.
struct Patience {
  Nanoseconds blocked, running;
};
constexpr Patience firstPatience{20 * millisecond, 200 * millisecond};
constexpr Patience laterPatience{0, 2 * millisecond};

constexpr Nanoseconds shortestLook = 250 * microsecond, longestLook = 32 * millisecond;
constexpr Nanoseconds shortestIdle = 50 * microsecond, longestIdle = 10 * millisecond;
constexpr Nanoseconds idleBeforeDeadlock = second;
constexpr unsigned quietTurnsOfSpinner = 8;
constexpr unsigned callsPerTurn = 512;
/// All waits are tried again this often, since what ends one may not have gone through wake().
constexpr unsigned passesPerRetry = 4096;

/// Whether one of the program's signal handlers has run during this thread's wait.
thread_local bool interrupted = false;

/// Unlike the C library's waits, this is no cancellation point. False if the time ran out.
bool sleepWhileZero(std::atomic<uint32_t> &word, Nanoseconds most) {
  const timespec timeout = timespecOf(most);
  if (syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &timeout) == 0) return true;
  interrupted |= errno == EINTR;
  return errno != ETIMEDOUT;
}

bool someHandlerInterrupts() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action = {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN && (action.sa_flags & SA_RESTART) == 0)
      return true;
  }
  return false;
}

/// As ps shows it. The system calls are bare, so that they are no cancellation points and no file is logged.
char stateOf(pid_t thread) {
  const std::string path = fmt::format("/proc/self/task/{}/stat", thread);
  const long file = syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 'S';

  std::array<char, 64> text{}; // "ID (NAME) STATE ..."
  syscall(SYS_read, file, text.data(), text.size() - 3);
  syscall(SYS_close, file);

  const size_t nameEnd = std::string_view(text.data()).rfind(')');
  return nameEnd == std::string_view::npos ? 'S' : text[nameEnd + 2];
}

} // namespace

thread_local constinit Turns::Thread *Turns::self_ = nullptr;

Turns::Turns(sim::cpu::Cpu &cpu) : cpu_(cpu), clock_(cpu), holder_(threads_.data()) {
  threads_[0].state = State::Awake;
  threads_[0].handle = pthread_self();
  identify(threads_[0]);
  cpu.yield = [this] { passTurn(); };
}

void Turns::identify(Thread &thread) {
  self_ = &thread;

  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  thread.processorClock = clock;
  thread.id = gettid();
}

unsigned Turns::addThread() {
  const unsigned core = cpu_.startCore();
  used_ = std::max(used_.load(), core + 1);
  threads_[core].state = State::Awake;
  progressed_ = true;
  return core;
}

void Turns::removeThread(unsigned core) {
  threads_[core].state = State::Ended;
  cpu_.endCore(core);
}

void Turns::beginThread(unsigned core) {
  identify(threads_[core]);
  awaitTurn();
}

void Turns::endThread() {
  self_->state = State::Ended;
  cpu_.endCore(cpu_.runningCore());
  wake(self_);
  progressed_ = true;

  if (tryHandOver()) return;

  // It must not stay to idle, since a thread that is away may be waiting for it to go.
  retryAllWaits();
  if (!tryHandOver()) holder_ = nullptr;
}

const void *Turns::liveThread(pthread_t handle) const {
  for (const Thread &thread : std::span(threads_).first(used_))
    if (thread.state != State::Ended && pthread_equal(thread.handle, handle) != 0) return &thread;
  return nullptr;
}

void Turns::forgetOtherThreads() {
  cpu_.endOtherCores();
  for (Thread &thread : threads()) {
    if (&thread == self_) continue;
    thread.state = State::Ended;
    thread.outsideSince = inside;
    thread.queuedOn = nullptr;
  }

  if (self_) identify(*self_);
}

void Turns::endTurn() {
  ++self_->quietTurns;
  passTurn();
}

void Turns::yield() {
  ++self_->quietTurns;
  pause();
}

void Turns::pause() {
  cpu_.pauseForOthers();
  passTurn();
}

void Turns::countCall() {
  ++callsSinceSegment_;
  if (callsSinceSegment_ % callsPerTurn != 0) return;

  progressed_ = true;
  pause();
}

void Turns::passTurn() {
  const int error = errno;
  handOver();
  awaitTurn();
  errno = error;
}

void Turns::handOver() {
  while (!tryHandOver()) idle();
}

/// False if no thread is awake.
bool Turns::tryHandOver() {
  review();

  const auto isAwake = [](const Thread &thread) { return thread.state == State::Awake; };
  const auto isWorking = [&](const Thread &thread) {
    return isAwake(thread) && thread.quietTurns < quietTurnsOfSpinner;
  };
  if (std::ranges::none_of(threads(), isWorking) && std::ranges::any_of(threads(), isAwake)) idle();

  const std::optional<unsigned> core = cpu_.nextCore();
  if (!core) return false;

  Thread &next = threads_[*core];
  holder_ = &next;
  next.go = 1;
  if (&next != self_) syscall(SYS_futex, &next.go, FUTEX_WAKE_PRIVATE, 1);
  return true;
}

void Turns::awaitTurn() {
  Sighting sighting;
  for (Nanoseconds look = shortestLook; self_->go.exchange(0) == 0;) {
    if (deferredSignals != 0) self_->hasSignal = true;
    if (sleepWhileZero(self_->go, look)) continue;
    watchHolder(sighting);
    look = std::min(2 * look, longestLook);
  }
}

/// Hands the turn on if no thread has it, or if that thread is stuck in untraced code.
void Turns::watchHolder(Sighting &last) {
  Thread *holder = holder_;
  if (!holder) {
    if (holder_.compare_exchange_strong(holder, self_)) handOver();
    return;
  }

  Nanoseconds since = holder->outsideSince;
  if (since <= inside) return;

  const Nanoseconds elapsed = hostTime() - since;
  const Nanoseconds processorTime = hostTime(holder->processorClock);
  if (since != last.outsideSince) last = {since, processorTime};

  const Patience &patience = impatient_ ? laterPatience : firstPatience;
  const bool spins = processorTime - last.processorTime > patience.running;
  const bool isBlocked = elapsed > patience.blocked && stateOf(holder->id) == 'S';
  if (!(spins || isBlocked) || !holder->outsideSince.compare_exchange_strong(since, lostTurn)) return;

  // The model is this thread's now.
  impatient_ = true;
  holder->state = State::Away;
  holder->spinsOutside = !isBlocked;
  holder->clockWhenAway = clock_.elapsed();
  clock_.addForeign(elapsed);
  retryAllWaits();
  cpu_.sleep();
  handOver();
}

void Turns::stepOut(Nanoseconds now) {
  calledOut_ = true;
  self_->outsideSince.store(now, std::memory_order_release);
}

void Turns::stepIn(Nanoseconds elapsed) {
  if (self_->outsideSince.exchange(inside) != lostTurn) {
    clock_.addForeign(elapsed);
    return;
  }

  self_->outsideSince = wantsTurn;
  awaitTurn();
  self_->outsideSince = inside;

  progressed_ = true;
  clock_.addForeign(std::max<Nanoseconds>(self_->clockWhenAway + elapsed - clock_.elapsed(), 0));
}

/// Wakes the threads whose time has come.
void Turns::review() {
  if (progressed_) {
    progressed_ = false;
    idleFor_ = 0;
    for (Thread &thread : threads()) thread.quietTurns = 0;
  }

  ++passes_;
  if (passes_ % passesPerRetry == 0) {
    retryAllWaits();
    calledOut_ = true;
  }

  const bool calledOut = std::exchange(calledOut_, false);
  for (Thread &thread : threads()) {
    if (thread.state == State::Away && calledOut) {
      settle(thread);
    } else if (thread.state == State::Asleep) {
      const Wait &wait = *thread.wait;
      const bool isPolled = !wait.object && &thread != self_;
      const bool isDue = wait.deadline && clock_.until(*wait.deadline) == 0;
      if ((isPolled && calledOut) || isDue || thread.hasSignal) rouse(thread);
    }
  }
}

/// A call of another thread may just have released it. So that its next turn does not hang on the host's speed, this
/// waits until it is either back or blocked again.
void Turns::settle(Thread &away) {
  const Nanoseconds usedBefore = hostTime(away.processorClock);
  while (!away.spinsOutside && away.outsideSince != wantsTurn && stateOf(away.id) == 'R') {
    away.spinsOutside = hostTime(away.processorClock) - usedBefore > laterPatience.running;
    sched_yield();
  }
  if (away.outsideSince == wantsTurn) rouse(away);
}

void Turns::rouse(Thread &thread) {
  thread.state = State::Awake;
  thread.quietTurns = 0;
  cpu_.wake(&thread - threads_.data(), cpu_.now());
}

void Turns::wake(const void *object) {
  for (Thread &thread : threads())
    if (thread.state == State::Asleep && thread.wait->object == object) rouse(thread);
}

void Turns::retryAllWaits() {
  for (Thread &thread : threads())
    if (thread.state == State::Asleep) rouse(thread);
}

/// All threads sleep, spin or are away. Real time passes, for the sake of the world outside, and no cycle does.
void Turns::idle() {
  if (idleFor_ > idleBeforeDeadlock && isDeadlocked())
    stopUnsupported("the program's threads all wait for one another");

  Nanoseconds length = std::clamp(idleFor_, shortestIdle, longestIdle);
  for (const Thread &thread : threads())
    if (thread.state == State::Asleep && thread.wait->deadline)
      length = std::min(length, clock_.until(*thread.wait->deadline));

  std::atomic<uint32_t> unchanging = 0;
  sleepWhileZero(unchanging, length);

  idleFor_ += length;
  clock_.addIdle(length);

  retryAllWaits();
  calledOut_ = true;
  review();
}

bool Turns::isDeadlocked() {
  long sleepers = 0;
  for (const Thread &thread : threads()) {
    if (thread.state == State::Ended) continue;
    if (thread.state != State::Asleep || thread.wait->deadline || thread.wait->isOpenEnded) return false;
    ++sleepers;
  }

  // A thread that takes no turns could still wake one.
  std::error_code error;
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task", error)) == sleepers;
}

Wait::End Turns::wait(const Wait &wait, const std::function<bool()> &isReady) {
  interrupted = false;
  for (bool hasSlept = false;; hasSlept = true) {
    self_->hasSignal = false;

    // Let the handlers of deferred signals run, outside the model.
    if (deferredSignals != 0) {
      setAccess(CpuAccess::Open);
      setAccess(CpuAccess::InModel);
      interrupted = true;
    }

    if (wait.isCancellationPoint || cancelsAnywhere) pthread_testcancel();

    if (isReady()) {
      progressed_ |= hasSlept;
      return Wait::End::Ready;
    }

    if (wait.deadline && clock_.until(*wait.deadline) == 0) return Wait::End::TimedOut;
    if (std::exchange(interrupted, false) &&
        (wait.bySignals == Wait::Interruption::Always ||
         (wait.bySignals == Wait::Interruption::UnlessRestarted && someHandlerInterrupts())))
      return Wait::End::Interrupted;

    self_->wait = &wait;
    self_->state = State::Asleep;
    cpu_.sleep();
    passTurn();
  }
}

void Turns::enqueue(const void *object) {
  self_->ticket = ++tickets_;
  self_->queuedOn = object;
}

unsigned Turns::notify(const void *object, unsigned most, bool hasTurn) {
  unsigned notified = 0;
  while (notified < most) {
    // Find the thread that has waited longest.
    Thread *first = nullptr;
    for (Thread &thread : threads())
      if (thread.queuedOn == object && (!first || thread.ticket < first->ticket)) first = &thread;
    if (!first) break;

    const void *expected = object;
    if (!first->queuedOn.compare_exchange_strong(expected, nullptr)) continue;
    ++notified;
    if (hasTurn && first->state == State::Asleep) rouse(*first);
  }
  return notified;
}

} // namespace parapet::runtime
