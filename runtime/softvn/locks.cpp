// Mutexes, condition variables, read-write locks, spin locks and barriers, for threads that take turns.
//
// A lock stays the C library's own, so threads that take no turns and other processes can share it. A thread tries it
// with a time that has passed, which gives all the usual errors but never blocks.
#include "runtime/softvn/replaced_calls.h"

#include <cerrno>
#include <climits>
#include <memory>

#define NEXT_ON_CONDITIONS(name) NEXT_OF_VERSION(name, "GLIBC_2.3.2")

using namespace parapet::runtime;

namespace {

constexpr timespec longAgo{};

// glibc has no calls that give an object's attributes back.
bool isShared(const pthread_mutex_t *mutex) { return (mutex->__data.__kind & 128) != 0; }
bool isShared(const pthread_rwlock_t *lock) { return lock->__data.__shared != 0; }
bool isShared(const pthread_cond_t *condition) { return (condition->__data.__wrefs & 1) != 0; }
clockid_t clockOf(const pthread_cond_t *condition) {
  return (condition->__data.__wrefs & 2) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

template <class Lock, class TimedLock>
int acquire(Turns &all, Lock *lock, TimedLock timedLock, const Timeout &timeout = {}) {
  int error = timedLock(lock, &longAgo);
  if (error != ETIMEDOUT) return error;

  all.wait({.object = lock, .deadline = timeout.deadline(all), .isOpenEnded = isShared(lock)}, [&] {
    error = timedLock(lock, &longAgo);
    return error != ETIMEDOUT;
  });
  return error;
}

int lockMutex(pthread_mutex_t *mutex, const Timeout &timeout) {
  return withTurns([&](Turns &all) { return acquire(all, mutex, NEXT(pthread_mutex_timedlock), timeout); });
}

int lockToRead(pthread_rwlock_t *lock, const Timeout &timeout) {
  return withTurns([&](Turns &all) { return acquire(all, lock, NEXT(pthread_rwlock_timedrdlock), timeout); });
}

int lockToWrite(pthread_rwlock_t *lock, const Timeout &timeout) {
  return withTurns([&](Turns &all) { return acquire(all, lock, NEXT(pthread_rwlock_timedwrlock), timeout); });
}

template <class Lock, class Unlock> int release(Lock *lock, Unlock unlock) {
  if (!takesTurns()) return unlock(lock);
  return withTurns([&](Turns &all) {
    all.wake(const_cast<std::remove_volatile_t<Lock> *>(lock));
    return unlock(lock);
  });
}

int waitInQueue(Turns &all, pthread_cond_t *condition, pthread_mutex_t *mutex, const Timeout &timeout) {
  all.enqueue(condition);
  if (const int error = NEXT(pthread_mutex_unlock)(mutex); error != 0) {
    all.dequeue();
    return error;
  }
  all.wake(mutex);

  // A thread that is cancelled gets the mutex back too.
  int result = 0;
  const auto relock = [&](Turns * /*all*/) {
    result = all.dequeue() ? 0 : ETIMEDOUT;
    if (const int error = acquire(all, mutex, NEXT(pthread_mutex_timedlock)); error != 0) result = error;
  };
  {
    const std::unique_ptr<Turns, decltype(relock)> guard(&all, relock);
    all.wait({.object = condition, .deadline = timeout.deadline(all), .isCancellationPoint = true},
             [&] { return all.wasNotified(); });
  }
  return result;
}

int waitOnCondition(pthread_cond_t *condition, pthread_mutex_t *mutex, const Timeout &timeout) {
  if (!isShared(condition))
    return withTurns([&](Turns &all) { return waitInQueue(all, condition, mutex, timeout); });

  // Another process would notify only the C library's queue.
  if (!timeout.time) return NEXT_ON_CONDITIONS(pthread_cond_wait)(condition, mutex);
  const timespec onHost =
      withTurns([&](Turns &all) { return all.clock().toHost(timeout.clock, *timeout.time); });
  return NEXT(pthread_cond_clockwait)(condition, mutex, timeout.clock, &onHost);
}

struct Barrier {
  unsigned count;
  unsigned arrived = 0;
};

/// Those that are private to the process. Only the thread whose turn it is uses them.
std::map<const void *, Barrier> &barriers() {
  static auto *all = new std::map<const void *, Barrier>;
  return *all;
}

/// Nothing if the C library must do it.
std::optional<int> waitAtBarrier(Turns &all, const pthread_barrier_t *barrier) {
  const auto found = barriers().find(barrier);
  if (found == barriers().end()) return std::nullopt;

  Barrier &state = found->second;
  ++state.arrived;
  if (state.arrived == state.count) {
    state.arrived = 0;
    all.notify(barrier, UINT_MAX, true);
    return PTHREAD_BARRIER_SERIAL_THREAD;
  }

  all.enqueue(barrier);
  all.wait({.object = barrier}, [&] { return all.wasNotified(); });
  return 0;
}

} // namespace

HOOK(int, pthread_mutex_lock, pthread_mutex_t *mutex) {
  return takesTurns() ? lockMutex(mutex, {}) : NEXT(pthread_mutex_lock)(mutex);
}

HOOK(int, pthread_mutex_clocklock, pthread_mutex_t *mutex, clockid_t clock, const timespec *time) {
  if (!takesTurnsUntil(clock, time)) return NEXT(pthread_mutex_clocklock)(mutex, clock, time);
  return lockMutex(mutex, {clock, *time});
}

HOOK(int, pthread_mutex_timedlock, pthread_mutex_t *mutex, const timespec *time) {
  return hook_pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

HOOK(int, pthread_mutex_unlock, pthread_mutex_t *mutex) { return release(mutex, NEXT(pthread_mutex_unlock)); }

HOOK(int, pthread_cond_wait, pthread_cond_t *condition, pthread_mutex_t *mutex) {
  if (!takesTurns()) return NEXT_ON_CONDITIONS(pthread_cond_wait)(condition, mutex);
  return waitOnCondition(condition, mutex, {});
}

HOOK(int, pthread_cond_clockwait, pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
     const timespec *time) {
  if (!takesTurnsUntil(clock, time)) return NEXT(pthread_cond_clockwait)(condition, mutex, clock, time);
  return waitOnCondition(condition, mutex, {clock, *time});
}

HOOK(int, pthread_cond_timedwait, pthread_cond_t *condition, pthread_mutex_t *mutex, const timespec *time) {
  return hook_pthread_cond_clockwait(condition, mutex, clockOf(condition), time);
}

HOOK(int, pthread_cond_signal, pthread_cond_t *condition) {
  return notify(condition, 1) != 0 ? 0 : NEXT_ON_CONDITIONS(pthread_cond_signal)(condition);
}

HOOK(int, pthread_cond_broadcast, pthread_cond_t *condition) {
  notify(condition, UINT_MAX);
  return NEXT_ON_CONDITIONS(pthread_cond_broadcast)(condition);
}

HOOK(int, pthread_rwlock_rdlock, pthread_rwlock_t *lock) {
  return takesTurns() ? lockToRead(lock, {}) : NEXT(pthread_rwlock_rdlock)(lock);
}

HOOK(int, pthread_rwlock_clockrdlock, pthread_rwlock_t *lock, clockid_t clock, const timespec *time) {
  if (!takesTurnsUntil(clock, time)) return NEXT(pthread_rwlock_clockrdlock)(lock, clock, time);
  return lockToRead(lock, {clock, *time});
}

HOOK(int, pthread_rwlock_timedrdlock, pthread_rwlock_t *lock, const timespec *time) {
  return hook_pthread_rwlock_clockrdlock(lock, CLOCK_REALTIME, time);
}

HOOK(int, pthread_rwlock_wrlock, pthread_rwlock_t *lock) {
  return takesTurns() ? lockToWrite(lock, {}) : NEXT(pthread_rwlock_wrlock)(lock);
}

HOOK(int, pthread_rwlock_clockwrlock, pthread_rwlock_t *lock, clockid_t clock, const timespec *time) {
  if (!takesTurnsUntil(clock, time)) return NEXT(pthread_rwlock_clockwrlock)(lock, clock, time);
  return lockToWrite(lock, {clock, *time});
}

HOOK(int, pthread_rwlock_timedwrlock, pthread_rwlock_t *lock, const timespec *time) {
  return hook_pthread_rwlock_clockwrlock(lock, CLOCK_REALTIME, time);
}

HOOK(int, pthread_rwlock_unlock, pthread_rwlock_t *lock) {
  return release(lock, NEXT(pthread_rwlock_unlock));
}

HOOK(int, pthread_spin_lock, pthread_spinlock_t *lock) {
  if (!takesTurns()) return NEXT(pthread_spin_lock)(lock);
  withTurns([&](Turns &all) {
    all.wait({.object = const_cast<int *>(lock), .isOpenEnded = true},
             [&] { return pthread_spin_trylock(lock) == 0; });
  });
  return 0;
}

HOOK(int, pthread_spin_unlock, pthread_spinlock_t *lock) { return release(lock, NEXT(pthread_spin_unlock)); }

HOOK(int, pthread_barrier_init, pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
     unsigned count) {
  int sharing = PTHREAD_PROCESS_PRIVATE;
  if (attributes) pthread_barrierattr_getpshared(attributes, &sharing);

  if (isTraced())
    withCpu([&](parapet::sim::cpu::Cpu & /*model*/) {
      barriers().erase(barrier);
      if (sharing == PTHREAD_PROCESS_PRIVATE) barriers()[barrier] = {count};
    });

  return NEXT(pthread_barrier_init)(barrier, attributes, count);
}

HOOK(int, pthread_barrier_wait, pthread_barrier_t *barrier) {
  const std::optional<int> result =
      takesTurns() ? withTurns([&](Turns &all) { return waitAtBarrier(all, barrier); }) : std::nullopt;
  return result ? *result : NEXT(pthread_barrier_wait)(barrier);
}
