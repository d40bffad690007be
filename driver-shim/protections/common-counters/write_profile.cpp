#include "driver-shim/protections/common-counters/write_profile.h"

#include "sim/memory/request.h"

#include <fmt/core.h>
#include <set>

namespace parapet::driver {
namespace {

using sim::Counter;
using sim::lineBytes;

struct ChunkSize {
  explicit ChunkSize(uint64_t kibibytes)
      : lines(kibibytes * sim::KiB / lineBytes),
        prefix(fmt::format("common-counters.chunks.{}k.", kibibytes)) {}

  uint64_t lines;
  std::string prefix;
  Counter all{prefix + "all", "Chunks of this size in all buffers, under common-counters.profile."};
  Counter readOnly{prefix + "read_only",
                   "Those whose lines were all written equally often, and only by the host."};
  Counter written{prefix + "written", "Those whose lines were all written equally often, by the device too."};
  Counter values{prefix + "values", "How many different numbers of writes those two kinds have."};
};

const ChunkSize chunkSizes[]{ChunkSize(32), ChunkSize(128), ChunkSize(512), ChunkSize(2048)};

} // namespace

void WriteProfile::allocated(const sim::MemoryObject &object) {
  if (object.placement == sim::Placement::Host) return;

  firstLines_[object.id] = lines_;
  lines_ += sim::divideUp(object.size, lineBytes);
}

void WriteProfile::written(const sim::MemoryObject &object, sim::VirtualAddress start, uint64_t bytes,
                           bool byHost) {
  const auto first = firstLines_.find(object.id);
  if (first == firstLines_.end() || start < object.base) return;

  const uint64_t offset = start - object.base;
  const uint64_t end = std::min(offset + bytes, object.size);
  for (uint64_t line = offset / lineBytes; line < sim::divideUp(end, lineBytes); ++line) {
    Piece &piece = pieces_[(first->second + line) / linesPerPiece];
    ++piece.writes[(first->second + line) % linesPerPiece];
    piece.byDevice |= !byHost;
  }
}

void WriteProfile::tally(sim::Counters &counters) const {
  for (const ChunkSize &size : chunkSizes) {
    const uint64_t piecesPerChunk = size.lines / linesPerPiece;
    std::set<uint32_t> values;
    uint64_t readOnly = 0;
    uint64_t written = 0;
    for (auto piece = pieces_.begin(); piece != pieces_.end();) {
      const uint64_t chunk = piece->first / piecesPerChunk;
      const uint32_t value = piece->second.writes[0];
      uint64_t agreeing = 0;
      bool byDevice = false;
      for (; piece != pieces_.end() && piece->first / piecesPerChunk == chunk; ++piece) {
        agreeing += std::ranges::count(piece->second.writes, value);
        byDevice |= piece->second.byDevice;
      }

      if (value == 0 || agreeing != std::min(size.lines, lines_ - chunk * size.lines)) continue;
      if (byDevice)
        ++written;
      else
        ++readOnly;
      values.insert(value);
    }

    counters[size.all] = sim::divideUp(lines_, size.lines);
    counters[size.readOnly] = readOnly;
    counters[size.written] = written;
    counters[size.values] = values.size();
  }
}

} // namespace parapet::driver
