#include "sim/protections/coalescing/secret_cover.h"

#include "sim/protections/coalescing/padding.h"
#include "sim/protections/coalescing/secure_bits.h"
#include "sim/ptx/exec/block.h"

#include <fmt/format.h>

namespace parapet::sim::coalescing {

using namespace ptx;

/// Each of three things bounds it: the address's arithmetic, the pass's analysis, and the object.
SecretCover::Range SecretCover::rangeOf(const Warp &warp, unsigned lane, const abi::SecretMark &mark) {
  const WarpAccess &access = warp.block().processor().access;
  const auto address = int64_t(access.address[lane]);

  Range range{0, std::numeric_limits<int64_t>::max()};
  const auto narrow = [&](int64_t first, int64_t last) {
    range = {std::max(range.first, first), std::min(range.last, last)};
  };

  if ((slack.lanes >> lane & 1) != 0 && !holdsFor(warp, mark.control))
    narrow(address - int64_t(slack.below[lane]), address + int64_t(slack.above[lane] + access.bytes - 1));
  if (access.space == Space::Local) {
    narrow(0, int64_t{warp.stackBytes()} - 1);
    return range;
  }
  if (holdsFor(warp, mark.object)) return range;

  if (const auto pointer = int64_t(mark.reach ? inputPointers[mark.reach->input] : 0); pointer != 0)
    narrow(pointer + mark.reach->bytes.start, pointer + mark.reach->bytes.end() - 1);

  if (!latestObject_ || !latestObject_->holds({access.address[lane]}, 1))
    latestObject_ = memory_->owner({access.address[lane]});
  if (latestObject_)
    narrow(int64_t(latestObject_->base.value), int64_t(latestObject_->base.value + latestObject_->size - 1));
  return range;
}

void SecretCover::plan(const Warp &warp, const Op &op, const abi::SecretMark *mark, bool isSeenByPass) {
  const WarpAccess &access = warp.block().processor().access;
  planned_ = nullptr;
  if (access.kind != AccessKind::Load || access.space == Space::Shared || access.space == Space::Param)
    return;

  static const abi::SecretMark unmarked;
  ranges_.clear();
  for (LaneMask lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes);
    const Range range = rangeOf(warp, lane, mark ? *mark : unmarked);
    if (range.last < range.first) continue; // It is out of bounds, whatever the secret.

    if (const uint64_t bytes = uint64_t(range.last - range.first) + 1; bytes > mostBytes) {
      // A register's one bit can stand for more than the pass has found to be secret.
      if (isSeenByPass && (addressOrigins.of(*access.warp) & listedByPass) == 0) return;

      hasRefused_ = true;
      constexpr unsigned addressBits = 48; // Only a range that no object bounds is wider.
      if (bytes >> addressBits != 0)
        warp.fail(
            Fault::Kind::Refused, op, lane,
            "a secret chooses the buffer of this load, and dummies cover one; put the tables in one buffer");
      warp.fail(Fault::Kind::Refused, op, lane,
                fmt::format(
                    "a secret could take this load to any of {} bytes, and dummies cover {}; mask the index",
                    bytes, mostBytes));
    }
    if (ranges_.empty() || ranges_.back() != range) ranges_.push_back(range);
  }

  std::ranges::sort(ranges_);
  if (!ranges_.empty()) planned_ = access.op;
  plannedSpace_ = access.space;
}

void SecretCover::apply(const WarpAccess &access, unsigned blockBytes, Transactions &transactions) {
  // Local memory has a line for each word of the stack, with that word of every lane.
  const bool isLocal = access.space == Space::Local;
  const uint64_t unit = isLocal ? sizeof(uint32_t) : blockBytes;

  requests_.clear();
  uint64_t next = 0;
  for (const Range &range : ranges_)
    for (next = std::max(next, uint64_t(range.first) / unit); next <= uint64_t(range.last) / unit; ++next) {
      const uint64_t start =
          isLocal ? transactions.localStart.value + next * transactions.localStride : next * unit;
      const uint64_t bytes = isLocal ? lineBytes : blockBytes;
      for (uint64_t offset = 0; offset < bytes; offset += blockBytes)
        requests_.push_back(wholeBlock(start + offset, blockBytes));
    }

  transactions.instead = requests_;
}

} // namespace parapet::sim::coalescing
