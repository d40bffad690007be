// 64-bit digests that are the same on every host. They tell states apart, and do not resist forgery.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

namespace parapet::sim {

/// The digest of all that `before` covers, and then `value`. The constants are those of SplitMix64.
constexpr uint64_t digest(uint64_t before, uint64_t value) {
  uint64_t mixed = (before ^ value) + 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
  return mixed ^ mixed >> 31;
}

inline uint64_t digest(uint64_t before, std::span<const std::byte> bytes) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
    before = digest(before, word);
  }
  return before;
}

} // namespace parapet::sim
