#include "sim/ptx/exec/stack_regions.h"

#include <ranges>

namespace parapet::sim::ptx {

/// Index 0 is Referent::inPlace().
Referent StackRegions::referentOf(uint32_t slot) const {
  return {Referent::Stack, slots_[slot].generation << slotBits | (slot + 1)};
}

Referent StackRegions::enter(uint32_t frame, StackRegion region) {
  if (frame >= byFrame_.size()) byFrame_.resize(frame + 1);
  std::vector<uint32_t> &own = byFrame_[frame];
  for (const uint32_t slot : std::views::reverse(own)) {
    const StackRegion &other = slots_[slot].region;
    if (other.array != region.array) continue;
    if (other.start == region.start && other.bytes == region.bytes) return referentOf(slot);
    // Each run of one alloca lies above the one before.
    if (other.start < region.start) break;
  }

  uint32_t slot = slots_.size();
  if (ended_.size() > quarantine) {
    slot = ended_.front();
    ended_.pop_front();
    slots_[slot].generation = (slots_[slot].generation + 1) % generations;
  } else if (slot == mostSlots) {
    return {};
  } else {
    slots_.emplace_back();
  }

  region.live = true;
  slots_[slot].region = region;
  own.push_back(slot);
  return referentOf(slot);
}

void StackRegions::end(uint32_t frame, uint32_t from) {
  if (frame >= byFrame_.size()) return;
  std::erase_if(byFrame_[frame], [&](uint32_t slot) {
    StackRegion &region = slots_[slot].region;
    if (region.start < from) return false;

    region.live = false;
    ended_.push_back(slot);
    return true;
  });
}

void StackRegions::clear() {
  if (slots_.empty()) return;
  slots_.clear();
  ended_.clear();
  for (std::vector<uint32_t> &own : byFrame_) own.clear();
}

std::optional<StackRegion> StackRegions::find(Referent referent) const {
  const uint32_t slot = (referent.index & mostSlots) - 1;
  if (slot >= slots_.size()) return std::nullopt;
  return referentOf(slot) == referent ? slots_[slot].region : StackRegion{};
}

} // namespace parapet::sim::ptx
