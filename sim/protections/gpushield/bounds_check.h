// The bounds-checking unit's work for one launch: verdicts, and the time that they take.
#pragma once

#include "sim/protections/gpushield/bounds_cache.h"
#include "sim/protections/gpushield/extents.h"
#include "sim/ptx/exec/warp.h"

namespace parapet::sim::gpushield {

/// The first access of one instruction to fail, and how many did.
struct FailedAccess {
  enum class Finder : uint8_t { Check, CheckOfPart, Canary, CheckOfProof };

  const ptx::Provenance *where;
  ptx::AccessKind kind;
  unsigned bytes;
  VirtualAddress address; ///< Generic.
  ptx::Referent referent;
  Bounds bounds;                ///< Those that it broke, as they were at the time.
  const ptx::NamedArray *array; ///< If the referent is one.
  const abi::Part *part;        ///< If the bounds are those of a part of the referent.
  Finder finder;
  ptx::Dim3 block, thread;
  /// Of the thread in the grid. The lowest is kept, so that the host's threads do not matter.
  uint64_t order;
  uint64_t count;
};

class BoundsCheck final : public ptx::Guard, public CheckTiming {
public:
  BoundsCheck(Simulation &simulation, const AddressSpace &memory, std::span<BoundsCache> caches,
              uint64_t kernel, Extents extents);

  const Extents &extents() const { return extents_; }
  /// By Op::index, the widest access that has been proved. With `verify`, those are checked all the same, at no
  /// cost in cycles.
  void useProofs(std::shared_ptr<const std::vector<uint8_t>> provedBytes, bool verify);

  ptx::LaneMask permit(const ptx::WarpAccess &access) override;
  Lookup lookUp(const ptx::WarpAccess &access, unsigned sm, Cycle now, MemorySystem &memory) override;
  Cycle stall(const Lookup &lookup, const Outcome &outcome) override;

  /// Whether there was an access through a pointer that belongs to no known object.
  bool metUnknownPointers() const { return metUnknownPointers_; }
  /// Call once, when the kernel has ended. By instruction.
  std::map<uint32_t, FailedAccess> finish();

private:
  struct alignas(64) Tally {
    std::atomic<uint64_t> checked = 0, removed = 0, unchecked = 0;
  };

  struct SharedArray {
    ptx::Identity identity;
    uint64_t start, end;
  };

  bool isWithinSharedArray(const ptx::WarpAccess &access) const;
  bool needsNoCheck(const ptx::WarpAccess &access) const;
  ptx::LaneMask judge(const ptx::WarpAccess &access);
  bool isProved(const ptx::WarpAccess &access) const {
    return provedBytes_ && access.bytes <= (*provedBytes_)[access.op->index];
  }
  ptx::Referent referentOf(const ptx::WarpAccess &access, unsigned lane) const;
  ptx::LaneMask lanesThatMayLeave(const ptx::WarpAccess &access, ptx::Referent referent, const Bounds &bounds,
                                  ptx::LaneMask lanes) const;
  ptx::LaneMask checkUnknown(const ptx::WarpAccess &access, ptx::LaneMask lanes);
  ptx::LaneMask lanesOutsideParts(const ptx::WarpAccess &access) const;
  FailedAccess describe(const ptx::WarpAccess &access, unsigned lane, FailedAccess::Finder finder) const;
  ptx::LaneMask checkPadding(const ptx::WarpAccess &access, ptx::Referent referent, ptx::LaneMask lanes);
  void record(const ptx::WarpAccess &access, ptx::LaneMask failed, FailedAccess::Finder finder);

  Simulation &simulation_;
  const AddressSpace &memory_;
  std::span<BoundsCache> caches_;
  uint64_t kernel_;
  Extents extents_;
  std::vector<SharedArray> sharedArrays_; ///< The first few.
  std::shared_ptr<const std::vector<uint8_t>> provedBytes_;
  bool checksProved_ = false;
  bool stopsKernel_;
  uint64_t &stallCycles_;
  std::array<Tally, 16> tallies_; ///< Several, so that the threads of a functional run do not share one.
  std::atomic<bool> metUnknownPointers_ = false;
  std::mutex mutex_;
  std::map<uint32_t, FailedAccess> failures_;
};

} // namespace parapet::sim::gpushield
