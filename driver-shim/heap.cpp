#include "driver-shim/heap.h"

#include "sim/core/units.h"

#include <algorithm>
#include <cassert>

namespace parapet::driver {

Heap::Heap(uint64_t base, uint64_t bytes, uint64_t heldBytes) : mostHeldBytes_(heldBytes) {
  if (bytes >= alignment) addGap(base, bytes / alignment * alignment);
}

uint64_t Heap::allocate(uint64_t bytes, uint64_t boundary) {
  // Gaps are multiples of the alignment, so one that holds the bytes also holds their padding.
  const uint64_t mostSkipped = std::max(boundary, alignment) - alignment + headerBytes;
  bytes = std::max<uint64_t>(bytes, 1);
  if (bytes + mostSkipped < bytes) return 0; // The sum has wrapped.

  const auto bestGap = [&] { return gapsBySize_.lower_bound({bytes + mostSkipped, 0}); };
  while (!held_.empty() && bestGap() == gapsBySize_.end()) reclaimOldest();
  const auto best = bestGap();
  if (best == gapsBySize_.end()) return 0;

  const auto [gapBytes, gapStart] = *best;
  const uint64_t address = sim::alignUp(gapStart + headerBytes, boundary);
  const uint64_t start = address - headerBytes;
  const uint64_t end = address + sim::alignUp(bytes, alignment);
  const uint64_t gapEnd = gapStart + gapBytes;

  removeGap(gaps_.find(gapStart));
  if (start > gapStart) addGap(gapStart, start - gapStart);
  if (end < gapEnd) addGap(end, gapEnd - end);
  blocks_.emplace(start, end - start);
  return address;
}

bool Heap::release(uint64_t address) {
  const auto block = blocks_.extract(address - headerBytes);
  if (!block) return false;

  held_.emplace_back(block.key(), block.mapped());
  heldBytes_ += block.mapped();
  while (heldBytes_ > mostHeldBytes_) reclaimOldest();
  return true;
}

void Heap::reclaimOldest() {
  assert(!held_.empty());
  auto [address, bytes] = held_.front();
  held_.pop_front();
  heldBytes_ -= bytes;

  // Merge the block with the gaps on either side.
  uint64_t end = address + bytes;
  if (const auto next = gaps_.find(end); next != gaps_.end()) {
    end += next->second;
    removeGap(next);
  }
  if (auto previous = gaps_.lower_bound(address); previous != gaps_.begin()) {
    --previous;
    if (previous->first + previous->second == address) {
      address = previous->first;
      removeGap(previous);
    }
  }

  addGap(address, end - address);
}

void Heap::addGap(uint64_t address, uint64_t bytes) {
  gaps_.emplace(address, bytes);
  gapsBySize_.emplace(bytes, address);
}

void Heap::removeGap(Sizes::iterator gap) {
  assert(gap != gaps_.end());
  gapsBySize_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

} // namespace parapet::driver
