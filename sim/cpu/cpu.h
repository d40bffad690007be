// The CPU model: it times the segments that a natively running program reports.
#pragma once

#include "abi/cpu_trace.h"
#include "sim/cpu/caches.h"
#include "sim/cpu/core.h"

#include <unordered_map>

namespace parapet::sim::cpu {

/// The seam between the core and its L1. It sees every access to the special region, timed or not, and passes
/// on to the caches what it likes.
class AccessFilter {
public:
  virtual ~AccessFilter() = default;
  virtual void access(const LineAccess &access) = 0;
};

class Cpu {
public:
  /// Whether the machine is a CPU, and not a GPU.
  static bool wanted(const Configuration &configuration);

  static unsigned clockMegahertz(const Configuration &configuration);
  static constexpr unsigned mostCores = 256;

  explicit Cpu(Simulation &simulation);

  /// Its clock, options and counters.
  Simulation &simulation() { return simulation_; }

  void run(abi::TraceSegment &segment, const uint64_t *words, bool taken);
  /// Starts or stops the clock. It never runs in a functional run.
  void setTimed(bool timed);
  /// Waits for all work, and returns the cycles that have been timed since the last call.
  Cycle takeCycles();
  /// The same without waiting for the instructions that are under way. A signal handler may call it.
  Cycle takeCyclesSoFar();
  /// All cores wait.
  void idleUntil(Cycle cycle);
  /// A load or a store for each line of this memory, as a driver makes when it stages a copy.
  void stream(uint64_t host, uint64_t bytes, bool writes);
  /// The program has taken a block from the heap.
  void countAllocation(uint64_t bytes) { allocatedBytes_ += bytes; }

  /// One more instruction, which may write in the background: returns an access that lacks only its line.
  LineAccess extraInstruction();
  /// Each core stops this often, between two segments, and finishes all its work before and after the handler.
  void interruptEvery(Cycle interval, std::function<void()> handler);

  struct Site {
    const char *file = "";
    uint32_t line = 0;
  };
  /// Of the access that is being made, or else of the last instruction.
  Site site() const { return own_->op ? Site{own_->files[own_->op->file], own_->op->line} : Site{}; }

  // Each thread has a core. One runs at a time: the one whose clock is furthest behind.
  /// The core of a thread that has ended, or else a new one. It starts at the running core's time.
  unsigned startCore();
  void endCore() { own_->state = State::Ended; }
  void endOtherCores();
  /// The running core sleeps until some core calls wake() for the same thing.
  void sleep(const void *on) { own_->state = State::Asleep, own_->sleepsOn = on; }
  void wake(const void *on);
  /// Makes the next core the running one. Nothing if all sleep.
  std::optional<unsigned> nextCore();
  unsigned runningCore() const { return running_; }
  /// Must call nextCore(), and return when that has chosen the caller's core again.
  std::function<void()> yield;

  Layout &layout() { return layout_; }
  Caches &caches() { return caches_; }
  AccessFilter *filter = nullptr;

private:
  struct RecentStore {
    uint64_t address = 0, serial = 0;
  };

  enum class State : uint8_t { Running, Asleep, Ended };
  struct Thread {
    explicit Thread(Simulation &simulation) : core(simulation), countedSerial(core.serial()) {}

    Core core;
    uint64_t countedSerial;
    Cycle resumedAt = 0; ///< After its last interrupt.
    State state = State::Running;
    const void *sleepsOn = nullptr;
    std::array<RecentStore, 1024> recentStores;
    /// The first core uses the program's own arrays.
    std::unordered_map<const uint64_t *, std::vector<uint64_t>> values;
    const abi::TraceOp *op = nullptr;
    const char *const *files = nullptr;
    bool afterForeignCall = false;
  };

  Cycle drain();
  void interrupt();
  template <class Action> void forEachLine(uint64_t host, uint64_t bytes, Action action);
  void dependOnSources(Node &node, const abi::TraceOp &op, const uint64_t *values, Cycle latency);
  void access(const abi::TraceOp &op, uint64_t *values, uint64_t host, uint64_t bytes, bool writes,
              uint64_t after = 0);
  void bulk(const abi::TraceOp &op, uint64_t *values, uint64_t to, uint64_t bytes, uint64_t from);
  const uint64_t *accessAll(const abi::TraceOp &op, uint64_t *values, const uint64_t *words);

  Simulation &simulation_;
  Graph graph_;
  Layout layout_;
  Caches caches_;
  std::deque<Thread> threads_;
  Thread *own_;
  unsigned running_ = 0, segmentsInTurn_ = 0;
  bool mayTime_, timed_;
  std::array<Cycle, 7> latencies_;
  uint16_t segments_ = 0;
  Cycle takenAt_, interruptInterval_ = never;
  std::function<void()> onInterrupt_;
  uint64_t &instructions_, &untimedCalls_, &allocatedBytes_;
};

} // namespace parapet::sim::cpu
