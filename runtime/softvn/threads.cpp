// Gives a traced program's threads their turns, one at a time and in the order that the CPU model chooses.
// It stands in front of libc's calls that make a thread wait for another, which would otherwise keep the turn.
#include "driver-shim/session.h"
#include "runtime/softvn/hooks.h"

#include <atomic>
#include <cerrno>
#include <dlfcn.h>
#include <memory>
#include <pthread.h>
#include <semaphore.h>

namespace parapet::runtime {
namespace {

using sim::cpu::Cpu;

constexpr int patienceSeconds = 30;

struct Barrier {
  unsigned count, arrived = 0, round = 0;
};

/// Only the thread whose turn it is changes any of it.
struct Turns {
  std::array<sem_t, Cpu::mostCores> go;
  std::atomic<uint64_t> taken = 0;
  std::map<pthread_t, unsigned> cores; ///< Of the threads that have yet to end.
  std::map<const void *, Barrier> barriers;
};

Turns &turns() {
  static auto *all = new Turns;
  return *all;
}

/// Versions matter for the calls on condition variables, of which libc has two sets.
template <class Function> Function *libc(Function *, const char *name) {
  void *found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
  return reinterpret_cast<Function *>(found ? found : dlsym(RTLD_NEXT, name));
}
#define LIBC(name)                                                                                           \
  [] {                                                                                                       \
    static auto *const real = libc(&(name), #name);                                                          \
    return real;                                                                                             \
  }()

void passTurn() {
  const std::optional<unsigned> next = cpu->nextCore();
  if (!next) stopUnsupported("the program's threads all wait for one another");
  ++turns().taken;
  sem_post(&turns().go[*next]);
}

void awaitTurn(unsigned core) {
  const int error = errno;
  for (uint64_t seen = ~uint64_t{0};;) {
    timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += patienceSeconds;
    if (sem_clockwait(&turns().go[core], CLOCK_MONOTONIC, &limit) == 0) break;
    if (errno == ETIMEDOUT && std::exchange(seen, turns().taken) == turns().taken)
      stopUnsupported(
          "a thread waits in a call that the CPU model does not follow, and so holds up the others; "
          "it follows joins, mutexes, condition variables and barriers of POSIX threads");
  }
  // This follows the last holder's increment, for tools that do not know sem_clockwait.
  (void)turns().taken.load();
  errno = error;
}

void yield() {
  const unsigned own = cpu->runningCore();
  passTurn();
  awaitTurn(own);
}

void beginTurns() {
  cpu->yield = yield;
  for (sem_t &each : turns().go) sem_init(&each, 0, 0);
  driver::Session::current().atFork([] {
    cpu->endOtherCores();
    std::erase_if(turns().cores, [](const auto &entry) { return entry.first != pthread_self(); });
  });
}

/// Whether this thread takes turns with others.
bool takesTurns() { return cpuAccess == CpuAccess::Open && cpu->yield; }

void sleepOn(const void *thing) {
  withCpu([&](Cpu &model) { model.sleep(thing), yield(); });
}

struct Start {
  void *(*function)(void *), *argument;
  unsigned core;
};

void *runThread(void *raw) {
  cpuAccess = CpuAccess::Shut;
  const Start start = *std::unique_ptr<Start>(static_cast<Start *>(raw));
  awaitTurn(start.core);
  pthread_attr_t attributes;
  void *stack = nullptr;
  size_t bytes = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &stack, &bytes);
  pthread_attr_destroy(&attributes);
  place(*cpu, addressOf(stack), bytes);
  // pthread_exit unwinds through this too.
  const auto end = [](Cpu *model) {
    cpuAccess = CpuAccess::Shut;
    turns().cores.erase(pthread_self());
    model->wake(reinterpret_cast<void *>(pthread_self()));
    model->endCore();
    passTurn();
  };
  const std::unique_ptr<Cpu, decltype(end)> guard(cpu);
  cpuAccess = CpuAccess::Open;
  return start.function(start.argument);
}

} // namespace
} // namespace parapet::runtime

using namespace parapet::runtime;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument) noexcept {
  if (cpuAccess != CpuAccess::Open) return LIBC(pthread_create)(thread, attributes, function, argument);
  int error = 0;
  withCpu([&](Cpu &model) {
    if (!model.yield) beginTurns();
    const unsigned core = model.startCore();
    error = LIBC(pthread_create)(thread, attributes, runThread,
                                 std::make_unique<Start>(Start{function, argument, core}).release());
    if (error != 0) stopUnsupported("the host cannot start another thread for the program");
    turns().cores[*thread] = core;
  });
  return error;
}

int pthread_join(pthread_t thread, void **result) {
  while (takesTurns() && turns().cores.contains(thread)) sleepOn(reinterpret_cast<void *>(thread));
  return LIBC(pthread_join)(thread, result);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) noexcept {
  while (takesTurns()) {
    if (const int error = pthread_mutex_trylock(mutex); error != EBUSY) return error;
    // Its holder may be a thread that has ended its turns, and wakes no one.
    turns().cores.empty() ? void(sched_yield()) : sleepOn(mutex);
  }
  return LIBC(pthread_mutex_lock)(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) noexcept {
  if (takesTurns()) cpu->wake(mutex);
  return LIBC(pthread_mutex_unlock)(mutex);
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  if (!takesTurns()) return LIBC(pthread_cond_wait)(condition, mutex);
  pthread_mutex_unlock(mutex);
  sleepOn(condition);
  return pthread_mutex_lock(mutex);
}

int pthread_cond_broadcast(pthread_cond_t *condition) noexcept {
  if (takesTurns()) cpu->wake(condition);
  return LIBC(pthread_cond_broadcast)(condition);
}

/// POSIX lets it wake more than one.
int pthread_cond_signal(pthread_cond_t *condition) noexcept {
  if (takesTurns()) cpu->wake(condition);
  return LIBC(pthread_cond_signal)(condition);
}

int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
                         unsigned count) noexcept {
  if (cpuAccess == CpuAccess::Open) turns().barriers[barrier] = {count};
  return LIBC(pthread_barrier_init)(barrier, attributes, count);
}

int pthread_barrier_wait(pthread_barrier_t *barrier) noexcept {
  if (!takesTurns() || !turns().barriers.contains(barrier)) return LIBC(pthread_barrier_wait)(barrier);
  Barrier &state = turns().barriers[barrier];
  const unsigned round = state.round;
  state.arrived = (state.arrived + 1) % state.count;
  if (state.arrived == 0) return ++state.round, cpu->wake(barrier), PTHREAD_BARRIER_SERIAL_THREAD;
  while (state.round == round) sleepOn(barrier);
  return 0;
}
