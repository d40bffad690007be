#include "runtime/softvn/deferred_signals.h"

#include <cerrno>
#include <sys/syscall.h>
#include <unistd.h>

namespace parapet::runtime {

thread_local constinit volatile uint64_t deferredSignals = 0;

namespace {

uint64_t bitOf(int number) { return uint64_t{1} << (number - 1); }

} // namespace

void deferSignal(int number, siginfo_t *info, ucontext_t &interrupted) {
  const int error = errno;

  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, number);
  pthread_sigmask(SIG_BLOCK, &own, nullptr);
  sigaddset(&interrupted.uc_sigmask, number);

  // Send it again. It stays pending until admitDeferredSignals() unblocks it.
  __atomic_or_fetch(&deferredSignals, bitOf(number), __ATOMIC_RELAXED);
  syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
  errno = error;
}

void admitDeferredSignals() {
  const uint64_t bits = __atomic_exchange_n(&deferredSignals, 0, __ATOMIC_RELAXED);

  sigset_t signals;
  sigemptyset(&signals);
  for (int number = 1; number < NSIG; ++number)
    if ((bits & bitOf(number)) != 0) sigaddset(&signals, number);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

} // namespace parapet::runtime
