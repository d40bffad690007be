#include "sim/cpu/free_space.h"

#include <algorithm>

namespace parapet::sim::cpu {

FreeSpace::FreeSpace(uint64_t start, uint64_t bytes) : untouchedFrom_(start) { addHole(start, bytes); }

void FreeSpace::addHole(uint64_t address, uint64_t bytes) {
  if (bytes == 0) return;
  holes_.emplace(address, bytes);
  bySize_.emplace(bytes, address);
}

void FreeSpace::removeHole(Holes::iterator hole) {
  bySize_.erase({hole->second, hole->first});
  holes_.erase(hole);
}

std::optional<FreeSpace::Range> FreeSpace::take(uint64_t bytes) {
  const auto best = bySize_.lower_bound({bytes, 0});
  if (best == bySize_.end()) return std::nullopt;
  return takeAt(best->second, bytes);
}

std::optional<FreeSpace::Range> FreeSpace::takeAt(uint64_t address, uint64_t bytes) {
  auto hole = holes_.upper_bound(address);
  if (hole == holes_.begin()) return std::nullopt;
  --hole;
  const uint64_t start = hole->first;
  const uint64_t end = start + hole->second;
  if (address + bytes > end) return std::nullopt;

  removeHole(hole);
  addHole(start, address - start);
  addHole(address + bytes, end - (address + bytes));

  const bool reused = address < untouchedFrom_;
  untouchedFrom_ = std::max(untouchedFrom_, address + bytes);
  return Range{address, reused};
}

void FreeSpace::giveBack(uint64_t address, uint64_t bytes) {
  if (const auto above = holes_.find(address + bytes); above != holes_.end()) {
    bytes += above->second;
    removeHole(above);
  }

  if (auto below = holes_.lower_bound(address); below != holes_.begin()) {
    --below;
    if (below->first + below->second == address) {
      address = below->first;
      bytes += below->second;
      removeHole(below);
    }
  }
  addHole(address, bytes);
}

} // namespace parapet::sim::cpu
