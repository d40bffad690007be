// The seams of the load/store unit. They see a launch's global and local accesses, in timed runs only. A
// CheckTiming may ask for those to shared memory too.
//
//   access ──▶ coalescer ──▶ RequestShaper ──▶ each RequestObserver ──▶ each CheckTiming ──▶ TLB and L1
#pragma once

#include "sim/gpu/coalescer.h"
#include "sim/gpu/memory_system.h"
#include "sim/ptx/exec/launch.h"

namespace parapet::sim {

/// Changes what a load asks for.
class RequestShaper {
public:
  /// `transactions` are those of a load, coalesced as usual. The load waits for all that it leaves.
  virtual void shape(const ptx::WarpAccess &access, unsigned blockBytes, Transactions &transactions) = 0;

protected:
  ~RequestShaper() = default;
};

/// Sees the requests of each access, as they leave.
class RequestObserver {
public:
  /// `bankPasses` are those over the L1's banks, if it has any.
  virtual void requested(const ptx::Op &op, std::span<const Transaction> transactions,
                         unsigned bankPasses) = 0;

protected:
  ~RequestObserver() = default;
};

/// The time that a guard's hardware takes. Several work side by side, and the access waits for the slowest.
class CheckTiming {
public:
  struct Lookup {
    Cycle latency = 0;    ///< From the access entering the load/store unit to the verdict.
    Gate *gate = nullptr; ///< If the verdict waits for memory. The access's requests wait with it.
  };
  struct Outcome {
    unsigned transactions;
    bool hitL1; ///< All of them did.
  };

  /// An access enters an SM's load/store unit. `sm` counts across all GPUs. The check may use its crossbar port.
  virtual Lookup lookUp(const ptx::WarpAccess &access, unsigned sm, Cycle now, MemorySystem &memory) = 0;
  /// For how many cycles the load/store unit must then stand still.
  virtual Cycle stall(const Lookup &lookup, const Outcome &outcome) = 0;

protected:
  ~CheckTiming() = default;
};

/// Those of one launch, which they must outlive.
struct LoadStoreHooks {
  /// Add to them before the launch goes to its device.
  static LoadStoreHooks &of(ptx::Launch &launch);
  bool isEmpty() const { return !shaper && observers.empty() && checks.empty() && sharedChecks.empty(); }

  RequestShaper *shaper = nullptr; ///< One at most, since each replaces the requests.
  std::vector<RequestObserver *> observers;
  std::vector<CheckTiming *> checks;
  /// These see the accesses to shared memory. Each pass over the banks counts as a transaction that hits.
  std::vector<CheckTiming *> sharedChecks;
};

} // namespace parapet::sim
