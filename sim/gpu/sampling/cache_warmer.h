// Keeps the shared TLB, the L2 and a memory engine's metadata up to date while blocks run without timing.
#pragma once

#include "sim/gpu/mmu.h"
#include "sim/ptx/exec/events.h"

namespace parapet::sim {

/// The launch must run on one host thread. It ignores the accesses of timed blocks.
class CacheWarmer final : public ptx::Observer {
public:
  CacheWarmer(MemorySystem &memory, Mmu &mmu) : memory_(memory), mmu_(mmu) {}

  /// Caches forget, so they need all accesses only shortly before timing goes on. An engine's counters do not, so it
  /// always gets the stores. Change this only between the functional runner's calls.
  bool seesAll = false;

  void accessed(const ptx::WarpAccess &access, ptx::LaneMask permitted) override;
  ptx::AddressRange unwatchedRange(const ptx::WarpAccess &access) const override {
    return sees(access) ? ptx::AddressRange{} : ptx::AddressRange::all();
  }

private:
  bool sees(const ptx::WarpAccess &access) const {
    if (access.space != ptx::Space::Global) return false;
    return seesAll || (access.kind != ptx::AccessKind::Load && memory_.engine());
  }

  MemorySystem &memory_;
  Mmu &mmu_;
};

} // namespace parapet::sim
