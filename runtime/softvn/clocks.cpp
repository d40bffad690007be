// The C library's clocks and sleeps, for threads that take turns. See program_clock.h.
#include "runtime/softvn/replaced_calls.h"

#include <cerrno>
#include <mqueue.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

using namespace parapet::runtime;

namespace {

/// AddressSanitizer reads the clock within its allocator, where dlsym must not be called. It starts to do so before
/// this is set.
decltype(&clock_gettime) volatile const nextClock = NEXT(clock_gettime);

int readHostClock(clockid_t clock, timespec *time) {
  if (nextClock) return nextClock(clock, time);

  // Until the C library's function is known, ask the kernel.
  long result = SYS_clock_gettime;
  asm volatile("syscall" : "+a"(result) : "D"(long{clock}), "S"(time) : "rcx", "r11", "memory");

  if (result == 0) return 0;
  errno = int(-result);
  return -1;
}

timespec programTime(clockid_t clock) {
  return withTurns([&](Turns &all) { return all.clock().read(clock); });
}

/// The kernel goes by the host's clock. A timer does not tell its kind of clock, but a time is far nearer to the
/// readings of its own kind than to the other's.
timespec onHostClock(const timespec &time) {
  return withTurns([&](Turns &all) {
    const Nanoseconds between = hostTime(CLOCK_REALTIME) / 2 + hostTime(CLOCK_MONOTONIC) / 2;
    return all.clock().toHost(nanosecondsOf(time) > between ? CLOCK_REALTIME : CLOCK_MONOTONIC, time);
  });
}

/// Whether the setting names a time of the program's clock. A time of 0 stops a timer.
bool needsHostClock(const itimerspec *setting, bool isAbsolute) {
  return takesTurns() && isAbsolute && setting && isValid(&setting->it_value) &&
         nanosecondsOf(setting->it_value) > 0;
}

} // namespace

HOOK(int, clock_gettime, clockid_t clock, timespec *time) {
  if (!takesTurns() || !ProgramClock::replaces(clock)) return readHostClock(clock, time);
  *time = programTime(clock);
  return 0;
}

HOOK(int, gettimeofday, timeval *time, void *zone) {
  const int result = NEXT(gettimeofday)(time, zone);
  if (!takesTurns() || !time) return result;

  const timespec now = programTime(CLOCK_REALTIME);
  *time = {.tv_sec = now.tv_sec, .tv_usec = now.tv_nsec / microsecond};
  return result;
}

HOOK(time_t, time, time_t *copy) {
  if (!takesTurns()) return NEXT(time)(copy);
  const time_t now = programTime(CLOCK_REALTIME).tv_sec;
  if (copy) *copy = now;
  return now;
}

HOOK(int, timespec_get, timespec *time, int base) {
  if (!takesTurns() || base != TIME_UTC) return NEXT(timespec_get)(time, base);
  *time = programTime(CLOCK_REALTIME);
  return base;
}

HOOK(int, clock_nanosleep, clockid_t clock, int flags, const timespec *time, timespec *left) {
  if (!takesTurns() || !ProgramClock::replaces(clock) || !isValid(time) || time->tv_sec < 0)
    return NEXT(clock_nanosleep)(clock, flags, time, left);

  return withTurns([&](Turns &all) {
    const bool isAbsolute = (flags & TIMER_ABSTIME) != 0;
    const ProgramClock::Deadline deadline =
        isAbsolute ? all.clock().at(clock, *time) : all.clock().after(nanosecondsOf(*time));
    const Wait wait{.object = &deadline,
                    .deadline = deadline,
                    .isCancellationPoint = true,
                    .bySignals = Wait::Interruption::Always};

    if (all.wait(wait, [] { return false; }) == Wait::End::TimedOut) return 0;
    if (left && !isAbsolute) *left = timespecOf(all.clock().until(deadline));
    return EINTR;
  });
}

HOOK(int, nanosleep, const timespec *time, timespec *left) {
  const int error = hook_clock_nanosleep(CLOCK_REALTIME, 0, time, left);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

HOOK(int, usleep, useconds_t microseconds) {
  const timespec time = timespecOf(microseconds * microsecond);
  return hook_nanosleep(&time, nullptr);
}

HOOK(unsigned, sleep, unsigned seconds) {
  timespec time{.tv_sec = seconds};
  return hook_nanosleep(&time, &time) == 0 ? 0 : time.tv_sec;
}

HOOK(int, timerfd_settime, int file, int flags, const itimerspec *setting, itimerspec *old) {
  if (!needsHostClock(setting, (flags & TFD_TIMER_ABSTIME) != 0))
    return NEXT(timerfd_settime)(file, flags, setting, old);
  const itimerspec onHost{setting->it_interval, onHostClock(setting->it_value)};
  return NEXT(timerfd_settime)(file, flags, &onHost, old);
}

HOOK(int, timer_settime, timer_t timer, int flags, const itimerspec *setting, itimerspec *old) {
  const auto next = NEXT_OF_VERSION(timer_settime, "GLIBC_2.34");
  if (!needsHostClock(setting, (flags & TIMER_ABSTIME) != 0)) return next(timer, flags, setting, old);
  const itimerspec onHost{setting->it_interval, onHostClock(setting->it_value)};
  return next(timer, flags, &onHost, old);
}

HOOK(ssize_t, mq_timedreceive, mqd_t queue, char *text, size_t bytes, unsigned *priority,
     const timespec *time) {
  if (!takesTurnsUntil(CLOCK_REALTIME, time))
    return NEXT(mq_timedreceive)(queue, text, bytes, priority, time);
  const timespec onHost = onHostClock(*time);
  return NEXT(mq_timedreceive)(queue, text, bytes, priority, &onHost);
}

HOOK(int, mq_timedsend, mqd_t queue, const char *text, size_t bytes, unsigned priority,
     const timespec *time) {
  if (!takesTurnsUntil(CLOCK_REALTIME, time)) return NEXT(mq_timedsend)(queue, text, bytes, priority, time);
  const timespec onHost = onHostClock(*time);
  return NEXT(mq_timedsend)(queue, text, bytes, priority, &onHost);
}
