#include "sim/ptx/exec/pointer_shadow.h"

namespace parapet::sim::ptx {

bool PointerShadow::mayHaveEntryIn(uint64_t lowest, uint64_t highest) const {
  return !empty() && lowest <= highest_.load(std::memory_order_relaxed) &&
         highest >= lowest_.load(std::memory_order_relaxed);
}

void PointerShadow::enter(uint64_t address, StoredPointer pointer) {
  entries_[address] = pointer;
  meetStray();

  if (!AddressSpace::covers(address)) return;
  lowest_ = std::min<uint64_t>(lowest_, address);
  highest_ = std::max<uint64_t>(highest_, address + sizeof pointer.value - 1);
}

void PointerShadow::stored(uint64_t address, uint64_t value, Identity identity, Identity byValue) {
  if (identity == byValue && !mayHaveEntryIn(address, address)) return;

  const std::lock_guard lock(mutex_);
  if (identity == byValue)
    entries_.erase(address);
  else
    enter(address, {value, identity});
  size_ = entries_.size();
}

Identity PointerShadow::loaded(uint64_t address, uint64_t value, Identity byValue) const {
  if (!mayHaveEntryIn(address, address)) return byValue;

  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(address);
  return found != entries_.end() && found->second.value == value ? found->second.identity : byValue;
}

void PointerShadow::copied(uint64_t to, uint64_t from, uint64_t bytes) {
  if (empty()) return;

  const std::lock_guard lock(mutex_);
  const std::vector<std::pair<uint64_t, StoredPointer>> moving(entries_.lower_bound(from),
                                                               entries_.lower_bound(from + bytes));
  entries_.erase(entries_.lower_bound(to), entries_.lower_bound(to + bytes));
  for (const auto &[address, pointer] : moving) enter(to + (address - from), pointer);
  size_ = entries_.size();
}

void PointerShadow::erase(uint64_t start, uint64_t bytes) {
  if (empty()) return;
  const std::lock_guard lock(mutex_);
  entries_.erase(entries_.lower_bound(start), entries_.lower_bound(start + bytes));
  size_ = entries_.size();
}

} // namespace parapet::sim::ptx
