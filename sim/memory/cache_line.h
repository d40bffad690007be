// A line of a sectored cache. It is allocated at the miss, and so is its own miss-status register.
#pragma once

#include "sim/memory/request.h"
#include "sim/memory/tag_array.h"

namespace parapet::sim {

struct CacheLine {
  CompactQueue<Request> waiting;
  WordMask written = 0; ///< An L2 merges writes.
  SectorMask valid = 0, dirty = 0, pending = 0;
  uint8_t merged = 0; ///< The requests that have shared its latest miss, where their number is limited.

  bool pinned() const { return pending != 0; }
  bool has(SectorMask sectors) const { return (sectors & ~valid) == 0; }
  /// Those that have to be fetched: neither here nor on their way.
  SectorMask lacks(SectorMask sectors) const { return sectors & ~valid & ~pending; }
  void fill(SectorMask sectors) {
    valid |= sectors;
    pending &= ~sectors;
  }
};

using CacheTags = TagArray<uint32_t, CacheLine>;

/// Throws ConfigurationError unless the bytes divide into sets of lines.
template <class Line = CacheLine>
TagArray<uint32_t, Line> makeCacheTags(const std::string &name, uint64_t bytes, uint64_t ways, Index index) {
  if (bytes % (lineBytes * ways) != 0)
    throw ConfigurationError(name + " has " + std::to_string(bytes) +
                             " bytes, which do not divide into sets of " + std::to_string(ways) +
                             " lines of 128 bytes");
  return {name, bytes / lineBytes, ways, index};
}

} // namespace parapet::sim
