// The identities of the pointers in global memory, and in the host's copies of it.
#pragma once

#include "sim/ptx/exec/identity.h"
#include "sim/ptx/exec/pointer_distances.h"

#include <mutex>

namespace parapet::sim::ptx {

/// It has entries for strays alone: the values for which identityByValue() would be wrong, such as a pointer that has
/// been moved far out of its buffer. So it is empty for most programs, and a pointer that the host made needs none.
class PointerShadow {
public:
  bool empty() const { return size_.load(std::memory_order_relaxed) == 0; }
  /// False if there is certainly no entry between these addresses.
  bool mayHaveEntryIn(uint64_t lowest, uint64_t highest) const;

  void stored(uint64_t address, uint64_t value, Identity identity, Identity byValue);
  Identity loaded(uint64_t address, uint64_t value, Identity byValue) const;
  /// The entries follow their bytes. Either address may be the host's.
  void copied(uint64_t to, uint64_t from, uint64_t bytes);
  void erase(uint64_t start, uint64_t bytes);

  /// Whether any memory, or any warp, has ever held a stray. Until then, narrow loads and stores need no watching.
  bool hasMetStrays() const { return metStrays_.load(std::memory_order_relaxed); }
  void meetStray() { metStrays_.store(true, std::memory_order_relaxed); }

  /// Held for an atomic operation on a pointer, so that its value and its entry change together.
  std::mutex atomicsMutex;
  PointerDistances distances;

private:
  void enter(uint64_t address, StoredPointer pointer);

  std::atomic<bool> metStrays_ = false;
  std::atomic<size_t> size_ = 0;
  /// Of the entries that kernels can reach.
  std::atomic<uint64_t> lowest_ = ~uint64_t{0}, highest_ = 0;
  mutable std::mutex mutex_;
  std::map<uint64_t, StoredPointer> entries_;
};

} // namespace parapet::sim::ptx
