#include "driver-shim/heap.h"

#include "sim/core/units.h"

#include <algorithm>
#include <cassert>

namespace parapet::driver {

Heap::Heap(uint64_t base, uint64_t bytes, uint64_t heldBytes)
    : gaps_(base, bytes / alignment * alignment), mostHeldBytes_(heldBytes) {}

uint64_t Heap::allocate(uint64_t bytes, uint64_t boundary) {
  // Gaps are multiples of the alignment, so one that holds the bytes also holds their padding.
  const uint64_t mostSkipped = std::max(boundary, alignment) - alignment + headerBytes;
  bytes = std::max<uint64_t>(bytes, 1);
  if (bytes + mostSkipped < bytes) return 0; // The sum has wrapped.

  while (!held_.empty() && !gaps_.bestFit(bytes + mostSkipped)) reclaimOldest();
  const std::optional<uint64_t> gap = gaps_.bestFit(bytes + mostSkipped);
  if (!gap) return 0;

  const uint64_t address = sim::alignUp(*gap + headerBytes, boundary);
  const uint64_t start = address - headerBytes;
  const uint64_t end = address + sim::alignUp(bytes, alignment);

  const bool wasFree = gaps_.takeAt(start, end - start).has_value();
  assert(wasFree);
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
  const auto [address, bytes] = held_.front();
  held_.pop_front();
  heldBytes_ -= bytes;
  gaps_.giveBack(address, bytes);
}

} // namespace parapet::driver
