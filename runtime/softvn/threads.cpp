// The starts and ends of a traced program's threads.
#include "driver-shim/session.h"
#include "runtime/softvn/replaced_calls.h"

#include <cerrno>
#include <memory>
#include <sched.h>

using namespace parapet;
using namespace parapet::runtime;
using sim::cpu::Cpu;

namespace {

/// What runs for less than this before a yield is the loop that polls, and no work.
constexpr Nanoseconds pollingLoop = 200 * microsecond;

/// Its destructor runs however a thread ends, and after those of the thread's C++ objects.
pthread_key_t endOfThread;
thread_local bool forksFromForeignCode = false;

void endThread(void * /*unused*/) {
  if (!isTraced()) return;
  returnToTracedCode();
  setAccess(CpuAccess::Shut);
  turns.load()->endThread();
}

/// The thread keeps its turn across a fork, so that the child never has a model that another thread was changing.
void beforeFork() {
  forksFromForeignCode = cpuAccess == CpuAccess::Foreign;
  returnToTracedCode();
}

void afterFork() {
  if (forksFromForeignCode) leaveTracedCode();
}

void beginTurns(Cpu &model) {
  turns = new Turns(model);
  pthread_key_create(&endOfThread, endThread);
  pthread_setspecific(endOfThread, &endOfThread);
  pthread_atfork(beforeFork, afterFork, afterFork);
  driver::Session::current().atFork([] { turns.load()->forgetOtherThreads(); });
}

struct Start {
  void *(*function)(void *);
  void *argument;
  unsigned core;
  uint64_t deferredSignals = 0; ///< Those of its parent, which it may have inherited as blocked.
};

void placeOwnStack() {
  pthread_attr_t attributes;
  void *stack = nullptr;
  size_t bytes = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &stack, &bytes);
  pthread_attr_destroy(&attributes);

  place(*cpu, addressOf(stack), bytes);
}

void *runThread(void *raw) {
  setAccess(CpuAccess::InModel);
  turns.load()->beginThread(static_cast<Start *>(raw)->core);

  const Start start = *std::unique_ptr<Start>(static_cast<Start *>(raw));
  __atomic_or_fetch(&deferredSignals, start.deferredSignals, __ATOMIC_RELAXED);
  placeOwnStack();
  pthread_setspecific(endOfThread, &endOfThread);

  leaveTracedCode();
  return start.function(start.argument);
}

/// False if the time has run out.
bool awaitEnd(pthread_t thread, const Timeout &timeout) {
  if (pthread_equal(thread, pthread_self()) != 0) return true; // The C library will refuse.
  return withTurns([&](Turns &all) {
    const Wait wait{
        .object = all.liveThread(thread), .deadline = timeout.deadline(all), .isCancellationPoint = true};
    return all.wait(wait, [&] { return !all.liveThread(thread); }) == Wait::End::Ready;
  });
}

} // namespace

HOOK(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
     void *argument) {
  if (!isTraced()) return NEXT(pthread_create)(thread, attributes, function, argument);

  int error = 0;
  withCpu([&](Cpu &model) {
    if (!turns) beginTurns(model);
    auto *start = new Start{function, argument, turns.load()->addThread()};
    error = NEXT(pthread_create)(thread, attributes, runThread, start);
    if (error == 0) {
      turns.load()->nameThread(start->core, *thread);
      start->deferredSignals = deferredSignals;
    } else {
      turns.load()->removeThread(start->core);
      delete start;
    }
  });
  return error;
}

HOOK(int, pthread_setcanceltype, int type, int *old) {
  if (!isTraced() || (type != PTHREAD_CANCEL_DEFERRED && type != PTHREAD_CANCEL_ASYNCHRONOUS))
    return NEXT(pthread_setcanceltype)(type, old);

  if (old) *old = cancelsAnywhere ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED;
  cancelsAnywhere = type == PTHREAD_CANCEL_ASYNCHRONOUS;
  return 0;
}

HOOK(int, pthread_join, pthread_t thread, void **result) {
  if (takesTurns()) awaitEnd(thread, {});
  return NEXT(pthread_join)(thread, result);
}

HOOK(int, pthread_clockjoin_np, pthread_t thread, void **result, clockid_t clock, const timespec *time) {
  if (!takesTurnsUntil(clock, time)) return NEXT(pthread_clockjoin_np)(thread, result, clock, time);
  return awaitEnd(thread, {clock, *time}) ? NEXT(pthread_join)(thread, result) : ETIMEDOUT;
}

HOOK(int, pthread_timedjoin_np, pthread_t thread, void **result, const timespec *time) {
  return hook_pthread_clockjoin_np(thread, result, CLOCK_REALTIME, time);
}

HOOK(int, sched_yield) {
  if (!takesTurns()) return NEXT(sched_yield)();
  withTurns([](Turns &all) { all.yield(); }, pollingLoop);
  return 0;
}
