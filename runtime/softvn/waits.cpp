// Semaphores, futexes and waits for file descriptors and signals, for threads that take turns.
#include "runtime/softvn/replaced_calls.h"

#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace parapet::runtime;

namespace {

/// As a system call returns it.
int resultOf(Wait::End end) {
  if (end == Wait::End::Ready) return 0;
  errno = end == Wait::End::TimedOut ? ETIMEDOUT : EINTR;
  return -1;
}

/// Linux restarts only the waits that have no timeout.
Wait waitInKernel(const void *object, std::optional<ProgramClock::Deadline> deadline) {
  return {.object = object,
          .deadline = deadline,
          .bySignals = deadline ? Wait::Interruption::Always : Wait::Interruption::UnlessRestarted,
          .isOpenEnded = true};
}

int takeSemaphore(sem_t *semaphore, const Timeout &timeout) {
  return resultOf(withTurns([&](Turns &all) {
    Wait wait = waitInKernel(semaphore, timeout.deadline(all));
    wait.isCancellationPoint = true;
    return all.wait(wait, [&] { return sem_trywait(semaphore) == 0; });
  }));
}

struct FutexCall {
  uint32_t *word;
  int operation;
  uint32_t value;
  const timespec *timeout;
  uint32_t bits;

  int command() const { return operation & FUTEX_CMD_MASK; }
  bool is(int plain, int withBits) const {
    return command() == plain || (command() == withBits && bits == FUTEX_BITSET_MATCH_ANY);
  }
  bool hasChanged() const { return __atomic_load_n(word, __ATOMIC_SEQ_CST) != value; }

  std::optional<ProgramClock::Deadline> deadline(const ProgramClock &clock) const {
    if (!timeout) return std::nullopt;
    if (command() == FUTEX_WAIT) return clock.after(nanosecondsOf(*timeout));
    return clock.at((operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, *timeout);
  }
};

int waitOnFutex(const FutexCall &call) {
  if (call.hasChanged()) {
    errno = EAGAIN;
    return -1;
  }

  return resultOf(withTurns([&](Turns &all) {
    all.enqueue(call.word);
    // Another process's wake does not come through here, but shows in the value.
    const Wait::End end = all.wait(waitInKernel(call.word, call.deadline(all.clock())),
                                   [&] { return all.wasNotified() || call.hasChanged(); });
    return all.dequeue() ? Wait::End::Ready : end;
  }));
}

/// `attempt` does not block, and returns how many descriptors are ready.
template <class Attempt> int pollFor(Nanoseconds &timeout, Attempt attempt) {
  int ready = 0;
  const Wait::End end = withTurns([&](Turns &all) {
    Wait wait = waitInKernel(nullptr, all.clock().after(timeout));
    wait.isCancellationPoint = true;
    const Wait::End outcome = all.wait(wait, [&] {
      ready = attempt();
      return ready != 0;
    });
    timeout = all.clock().until(*wait.deadline);
    return outcome;
  });
  return end == Wait::End::Interrupted ? resultOf(end) : ready;
}

constexpr timespec noTime{};

bool takesTurnsFor(const timespec *time) { return takesTurns() && isValid(time) && time->tv_sec >= 0; }

int selectFor(Nanoseconds &timeout, int count, const std::array<fd_set *, 3> &sets, const sigset_t *mask) {
  // Each attempt clears the descriptors that are not ready.
  const size_t bytes = parapet::sim::divideUp(count, NFDBITS) * sizeof(fd_mask);
  std::array<fd_set, 3> asked{};
  for (size_t i = 0; i < sets.size(); ++i)
    if (sets[i]) std::memcpy(&asked[i], sets[i], bytes);

  return pollFor(timeout, [&] {
    for (size_t i = 0; i < sets.size(); ++i)
      if (sets[i]) std::memcpy(sets[i], &asked[i], bytes);
    return NEXT(pselect)(count, sets[0], sets[1], sets[2], &noTime, mask);
  });
}

} // namespace

HOOK(int, sem_wait, sem_t *semaphore) {
  return takesTurns() ? takeSemaphore(semaphore, {}) : NEXT(sem_wait)(semaphore);
}

HOOK(int, sem_clockwait, sem_t *semaphore, clockid_t clock, const timespec *time) {
  if (!takesTurnsUntil(clock, time)) return NEXT(sem_clockwait)(semaphore, clock, time);
  return takeSemaphore(semaphore, {clock, *time});
}

HOOK(int, sem_timedwait, sem_t *semaphore, const timespec *time) {
  return hook_sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

HOOK(int, sem_post, sem_t *semaphore) {
  if (takesTurns()) withTurns([&](Turns &all) { all.wake(semaphore); });
  return NEXT(sem_post)(semaphore);
}

/// C++ builds futures, latches, semaphores and atomic waits on futexes.
HOOK(long, syscall, long number, ...) {
  std::array<long, 6> words{};
  va_list list;
  va_start(list, number);
  for (long &word : words) word = va_arg(list, long);
  va_end(list);

  const auto forward = [&] {
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  };
  if (number != SYS_futex) return forward();

  const FutexCall call{reinterpret_cast<uint32_t *>(words[0]), int(words[1]), uint32_t(words[2]),
                       reinterpret_cast<const timespec *>(words[3]), uint32_t(words[5])};
  if (call.is(FUTEX_WAIT, FUTEX_WAIT_BITSET) && takesTurns() && (!call.timeout || isValid(call.timeout)))
    return waitOnFutex(call);
  if (!call.is(FUTEX_WAKE, FUTEX_WAKE_BITSET)) return forward();

  // Threads that take turns wait in our queue, and the others in the kernel's.
  const unsigned notified = notify(call.word, call.value);
  if (notified != 0 && notified == call.value) return notified;
  const long others = forward();
  return others < 0 ? others : notified + others;
}

// Only a timeout needs these. Without one, the thread blocks, and loses its turn as in any other call.

HOOK(int, poll, pollfd *files, nfds_t count, int milliseconds) {
  if (!takesTurns() || milliseconds <= 0) return NEXT(poll)(files, count, milliseconds);
  Nanoseconds timeout = milliseconds * millisecond;
  return pollFor(timeout, [&] { return NEXT(poll)(files, count, 0); });
}

HOOK(int, epoll_wait, int file, epoll_event *events, int most, int milliseconds) {
  if (!takesTurns() || milliseconds <= 0) return NEXT(epoll_wait)(file, events, most, milliseconds);
  Nanoseconds timeout = milliseconds * millisecond;
  return pollFor(timeout, [&] { return NEXT(epoll_wait)(file, events, most, 0); });
}

HOOK(int, ppoll, pollfd *files, nfds_t count, const timespec *time, const sigset_t *mask) {
  if (!takesTurnsFor(time)) return NEXT(ppoll)(files, count, time, mask);
  Nanoseconds timeout = nanosecondsOf(*time);
  return pollFor(timeout, [&] { return NEXT(ppoll)(files, count, &noTime, mask); });
}

HOOK(int, epoll_pwait, int file, epoll_event *events, int most, int milliseconds, const sigset_t *mask) {
  if (!takesTurns() || milliseconds <= 0) return NEXT(epoll_pwait)(file, events, most, milliseconds, mask);
  Nanoseconds timeout = milliseconds * millisecond;
  return pollFor(timeout, [&] {
    const int ready = NEXT(epoll_pwait)(file, events, most, 0, mask);
    // With no time to wait, that call lets no signal in.
    return ready != 0 ? ready : NEXT(ppoll)(nullptr, 0, &noTime, mask);
  });
}

HOOK(int, select, int count, fd_set *toRead, fd_set *toWrite, fd_set *exceptional, timeval *time) {
  if (!takesTurns() || !time || time->tv_sec < 0 || time->tv_usec < 0 || count < 0 || count > FD_SETSIZE)
    return NEXT(select)(count, toRead, toWrite, exceptional, time);

  Nanoseconds timeout = nanosecondsOf({time->tv_sec, time->tv_usec * microsecond});
  const int ready = selectFor(timeout, count, {toRead, toWrite, exceptional}, nullptr);
  *time = {.tv_sec = timeout / second, .tv_usec = timeout % second / microsecond};
  return ready;
}

HOOK(int, pselect, int count, fd_set *toRead, fd_set *toWrite, fd_set *exceptional, const timespec *time,
     const sigset_t *mask) {
  if (!takesTurnsFor(time) || count < 0 || count > FD_SETSIZE)
    return NEXT(pselect)(count, toRead, toWrite, exceptional, time, mask);
  Nanoseconds timeout = nanosecondsOf(*time);
  return selectFor(timeout, count, {toRead, toWrite, exceptional}, mask);
}

HOOK(int, sigtimedwait, const sigset_t *signals, siginfo_t *info, const timespec *time) {
  if (!takesTurnsFor(time)) return NEXT(sigtimedwait)(signals, info, time);
  Nanoseconds timeout = nanosecondsOf(*time);
  const int number =
      pollFor(timeout, [&] { return std::max(NEXT(sigtimedwait)(signals, info, &noTime), 0); });

  if (number != 0) return number;
  errno = EAGAIN;
  return -1;
}
