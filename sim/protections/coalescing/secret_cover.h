// Which bytes a secret load asks for: all that it could read under any secret.
#pragma once

#include "abi/secrets.h"
#include "sim/gpu/coalescer.h"
#include "sim/memory/address_space.h"
#include "sim/ptx/exec/warp.h"

namespace parapet::sim::coalescing {

class SecretCover {
public:
  /// For one lane. A load that could reach further stops its kernel.
  static constexpr uint64_t mostBytes = 64 * KiB;

  explicit SecretCover(const AddressSpace &memory) : memory_(&memory) {}

  /// How far each lane's address could be below and above where it is.
  struct Slack {
    ptx::LaneMask lanes = 0; ///< Those for which that is known.
    std::array<uint64_t, ptx::warpLanes> below{}, above{};
  };
  Slack slack;
  /// For each of the kernel's inputs (abi::SecretInput), the pointer from which its offsets count; or 0.
  std::vector<uint64_t> inputPointers;

  /// For the load that the warp has just made, whose slack has been noted. Throws Fault if it cannot be covered.
  void plan(const ptx::Warp &warp, const ptx::Op &op, const abi::SecretMark *mark, bool isSeenByPass);
  /// A plan serves all of its instruction's accesses to one space.
  bool hasPlanFor(const ptx::WarpAccess &access) const {
    return planned_ == access.op && plannedSpace_ == access.space;
  }
  /// Replaces the requests with whole blocks, in the order of their addresses.
  void apply(const ptx::WarpAccess &access, unsigned blockBytes, Transactions &transactions);

  /// Whether it has stopped the kernel.
  bool hasRefused() const { return hasRefused_; }

private:
  struct Range {
    int64_t first, last;
    auto operator<=>(const Range &) const = default;
  };

  Range rangeOf(const ptx::Warp &warp, unsigned lane, const abi::SecretMark &mark);

  const AddressSpace *memory_;
  const MemoryObject *latestObject_ = nullptr;
  const ptx::Op *planned_ = nullptr;
  ptx::Space plannedSpace_ = ptx::Space::Global;
  std::vector<Range> ranges_;
  std::vector<Transaction> requests_;
  bool hasRefused_ = false;
};

} // namespace parapet::sim::coalescing
