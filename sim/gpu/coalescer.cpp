#include "sim/gpu/coalescer.h"

#include "sim/memory/tag_array.h"

#include <array>

namespace parapet::sim {
namespace {

using ptx::forEachLane;
using ptx::WarpAccess;
using ptx::warpLanes;

constexpr unsigned bankCount = 32, wordBytes = 4;

/// The most lanes that have one address.
unsigned mostRepeats(const WarpAccess &access, ptx::LaneMask lanes) {
  unsigned most = 1;
  while (lanes != 0) {
    const uint64_t address = access.address[std::countr_zero(lanes)];
    unsigned same = 0;
    forEachLane(lanes, [&](unsigned lane) {
      if (access.address[lane] != address) return;
      ++same;
      lanes &= ~(1U << lane);
    });
    most = std::max(most, same);
  }
  return most;
}

/// By lanes whose addresses lie in one line.
WordMask wordsWritten(const WarpAccess &access, ptx::LaneMask lanes) {
  WordMask words = 0;
  uint8_t bytes[lineBytes / wordBytes] = {};
  forEachLane(lanes, [&](unsigned lane) {
    const unsigned word = access.address[lane] % lineBytes / wordBytes;
    if (access.bytes >= wordBytes) {
      words |= ((1U << (access.bytes / wordBytes)) - 1) << word;
    } else {
      // Narrower stores cover a word only together.
      bytes[word] |= ((1U << access.bytes) - 1) << (access.address[lane] % wordBytes);
      words |= WordMask{bytes[word] == 0xF} << word;
    }
  });
  return words;
}

/// Without a division, since the size is known only at run time. It is a power of two.
uint64_t startOfBlock(uint64_t address, uint64_t blockBytes) { return address & -blockBytes; }

uint64_t bitsBelow(uint64_t index) { return (uint64_t{1} << index) - 1; }

void coalesceRange(uint64_t from, uint64_t to, unsigned blockBytes, Transactions &result) {
  for (uint64_t block = startOfBlock(from, blockBytes); block < to; block += blockBytes) {
    const uint64_t line = startOfBlock(block, lineBytes);
    const unsigned first = std::max(from, block) - line;
    const unsigned end = std::min(to, block + blockBytes) - line;

    // A word counts if it is covered, and a sector if it is touched.
    const WordMask words = bitsBelow(end / wordBytes) & ~bitsBelow(divideUp(first, wordBytes));
    const SectorMask sectors = bitsBelow(divideUp(end, sectorBytes)) & ~bitsBelow(first / sectorBytes);
    result.items[result.count++] = {{block}, words, sectors, 1};
  }
}

/// Without those lanes whose address, after this shift, is that of the active lane just before.
ptx::LaneMask withoutRepeats(const WarpAccess &access, unsigned shift) {
  ptx::LaneMask repeating = 0;
  for (unsigned lane = 1; lane < warpLanes; ++lane)
    repeating |= ptx::LaneMask{(access.address[lane] ^ access.address[lane - 1]) >> shift == 0} << lane;
  return access.lanes & ~(repeating & access.lanes << 1);
}

void coalesceScattered(const WarpAccess &access, unsigned blockBytes, Transactions &result) {
  Transaction *items = result.items + result.count;
  ptx::LaneMask members[warpLanes];
  uint8_t byHash[256] = {}; // One more than the index of the latest transaction with this hash.
  unsigned count = 0;

  const bool loads = access.kind == ptx::AccessKind::Load;
  forEachLane(loads ? withoutRepeats(access, std::countr_zero(sectorBytes)) : access.lanes,
              [&](unsigned lane) {
                const VirtualAddress block{startOfBlock(access.address[lane], blockBytes)};
                uint8_t hash = scramble(block.value) >> 16;
                while (byHash[hash] != 0 && items[byHash[hash] - 1].block != block) ++hash;
                if (byHash[hash] == 0) {
                  members[count] = 0;
                  items[count] = {block, 0, 0, 1};
                  ++count;
                  byHash[hash] = count;
                }

                items[byHash[hash] - 1].sectors |= sectorOf(access.address[lane]);
                members[byHash[hash] - 1] |= 1U << lane;
              });
  result.count += count;
  if (loads) return;

  for (unsigned i = 0; i < count; ++i) {
    if (access.kind == ptx::AccessKind::Atomic) items[i].repeats = mostRepeats(access, members[i]);
    items[i].words = wordsWritten(access, members[i]);
  }
}

} // namespace

void coalesce(const WarpAccess &access, unsigned blockBytes, Transactions &result) {
  if (access.shape == WarpAccess::Shape::Scattered) {
    coalesceScattered(access, blockBytes, result);
    return;
  }

  coalesceRange(access.lowest, access.highest + access.bytes, blockBytes, result);
  if (access.shape == WarpAccess::Shape::Uniform && access.kind == ptx::AccessKind::Atomic)
    result.items[result.count - 1].repeats = std::popcount(access.lanes);
}

void coalesceLocal(const WarpAccess &access, VirtualAddress start, uint64_t strideBytes, unsigned blockBytes,
                   Transactions &result) {
  result.localStart = start;
  result.localStride = strideBytes;

  WarpAccess word = access;
  word.bytes = std::min(access.bytes, wordBytes);
  word.shape = WarpAccess::Shape::Scattered;
  for (unsigned offset = 0; offset < access.bytes; offset += wordBytes) {
    const auto lineOf = [&](uint64_t address) {
      return start.value + (address + offset) / wordBytes * strideBytes;
    };
    if (access.shape == WarpAccess::Shape::Uniform && access.lanes == ptx::allLanes &&
        word.bytes == wordBytes) {
      coalesceRange(lineOf(access.lowest), lineOf(access.lowest) + lineBytes, blockBytes, result);
      continue;
    }

    for (unsigned lane = 0; lane < warpLanes; ++lane)
      word.address[lane] = lineOf(access.address[lane]) + lane * wordBytes + access.address[lane] % wordBytes;
    coalesceScattered(word, blockBytes, result);
  }
}

unsigned bankPasses(const WarpAccess &access) {
  const bool atomic = access.kind == ptx::AccessKind::Atomic;
  const uint64_t words = (access.highest + access.bytes - 1) / wordBytes - access.lowest / wordBytes + 1;
  if (!atomic && (words <= bankCount || access.shape == WarpAccess::Shape::Consecutive))
    return divideUp(words, bankCount);

  // Accesses are aligned, so wide ones conflict in all of their banks or in none: the first stands for all.
  std::array<uint8_t, bankCount> depth{};
  uint32_t seen[bankCount][warpLanes];
  unsigned passes = 1;

  // A lane that reads what the one before it reads adds nothing, and most broadcasts are of that kind.
  forEachLane(atomic ? access.lanes : withoutRepeats(access, 0), [&](unsigned lane) {
    const uint32_t word = access.address[lane] / wordBytes;
    const uint32_t bank = word % bankCount;
    if (!atomic && std::find(seen[bank], seen[bank] + depth[bank], word) != seen[bank] + depth[bank]) return;

    seen[bank][depth[bank]] = word;
    ++depth[bank];
    passes = std::max<unsigned>(passes, depth[bank]);
  });
  return passes;
}

bool readsInPairs(const WarpAccess &access) {
  if (access.kind != ptx::AccessKind::Load) return false;
  if (access.shape != WarpAccess::Shape::Scattered) return access.shape == WarpAccess::Shape::Uniform;

  const auto pairsAt = [&](unsigned distance) {
    for (unsigned lane = 0; lane < warpLanes; ++lane) {
      const unsigned other = lane ^ distance;
      const bool areActive = (access.lanes >> lane & access.lanes >> other & 1) != 0;
      if (areActive && access.address[lane] != access.address[other]) return false;
    }
    return true;
  };
  return pairsAt(1) || pairsAt(2);
}

unsigned distinctAddresses(const WarpAccess &access) {
  if (access.shape == WarpAccess::Shape::Uniform) return 1;

  std::array<uint64_t, warpLanes> sorted;
  std::ranges::copy(access.address, sorted.begin());
  std::ranges::sort(sorted);
  return std::unique(sorted.begin(), sorted.end()) - sorted.begin();
}

} // namespace parapet::sim
