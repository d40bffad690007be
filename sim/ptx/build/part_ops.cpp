#include "sim/ptx/build/part_ops.h"

#include "sim/ptx/exec/lanes.h"
#include "sim/ptx/exec/pointer_state.h"

namespace parapet::sim::ptx {
namespace {

PARAPET_INLINE void anchor(Warp &warp, const Op &op, LaneMask lanes) {
  const uint64_t *pointers = warp.row<uint64_t>(op.operands[1]);
  computeRow(warp, op.operands[0], lanes, [&](unsigned lane) PARAPET_INLINE_LAMBDA {
    return withoutWindow(pointers[lane]) - op.immediate;
  });
}

PARAPET_INLINE uint64_t selectAnchor(uint64_t a, uint64_t b, bool first) { return first ? a : b; }

PARAPET_INLINE uint64_t step(uint64_t a, uint64_t b, Identity ofA, Identity ofB) {
  if (ofB == 0) return isPointer(ofA) ? a : noAnchor;
  return ofA == 0 && isPointer(ofB) ? b : noAnchor;
}

/// Where the part starts. If it repeats, where the last one at or below the address does.
uint64_t startOf(const abi::Part &part, uint64_t anchor, uint64_t address) {
  const uint64_t first = anchor + part.offset;
  const auto period = int64_t(part.period);
  if (period <= 0) return first;

  const int64_t into = int64_t(address - first) % period;
  return address - (into < 0 ? into + period : into);
}

/// Calls `visit(lane, part, start)` for each part that a lane's pointer is confined to by this entry of the table.
template <class Visit>
void forEachPlace(const Warp &warp, const Op &op, LaneMask lanes, const abi::Part &entry,
                  const uint64_t *addresses, Visit visit) {
  if (entry.kind != abi::Part::Kind::Passed) {
    const uint64_t *anchors = warp.row<uint64_t>(op.operands[1]);
    forEachLane(lanes, [&](unsigned lane) {
      if (anchors[lane] != noAnchor) visit(lane, entry, startOf(entry, anchors[lane], addresses[lane]));
    });
    return;
  }

  const std::vector<std::vector<PassedParts>> &byFrame = warp.pointers().passed;
  if (warp.frameId() >= byFrame.size()) return;
  for (const PassedParts &passed : byFrame[warp.frameId()])
    forEachLane(passed.parameter == entry.parameter ? lanes : 0, [&](unsigned lane) {
      const abi::Part *part = passed.parts[lane];
      if (part && (part->kind == abi::Part::Kind::StackVariable || part->bytes >= entry.bytes))
        visit(lane, *part, passed.starts[lane]);
    });
}

const PartUse &useOf(const Op &op) { return *reinterpret_cast<const PartUse *>(op.immediate); }

std::array<uint64_t, warpLanes> addressesOf(const Warp &warp, const Op &op) {
  const uint64_t *row = warp.row<uint64_t>(op.operands[0]);
  std::array<uint64_t, warpLanes> addresses;
  for (unsigned lane = 0; lane < warpLanes; ++lane)
    addresses[lane] = withoutWindow(row[lane] + useOf(op).offset);
  return addresses;
}

bool isInAnotherElement(const abi::Part &part, uint64_t offset, uint32_t bytes) {
  const auto stride = int64_t(part.stride);
  return stride > 0 && fitsWithin((int64_t(offset) % stride + stride) % stride, bytes, part.bytes);
}

void check(Warp &warp, const Op &op, LaneMask lanes) {
  const PartUse &use = useOf(op);
  const std::array<uint64_t, warpLanes> addresses = addressesOf(warp, op);
  const uint32_t *partialBytes = use.isPartial ? warp.row<uint32_t>(op.operands[2]) : nullptr;
  const uint32_t pointer = use.parts.front()->pointer;
  LeftParts &left = warp.pointers().left[pointer];

  LaneMask outside = 0;
  const auto checkLane = [&](unsigned lane, const abi::Part &part, uint64_t start) {
    const uint64_t offset = addresses[lane] - start;
    const uint32_t bytes = partialBytes ? std::min(partialBytes[lane], use.bytes) : use.bytes;
    if (fitsWithin(offset, bytes, part.bytes) || isInAnotherElement(part, offset, bytes)) return;

    // An access that starts just before the part has an offset that wraps round, and its last byte is inside.
    const auto overlaps = [&](uint64_t from) { return from + bytes - 1 < uint64_t{part.bytes} + bytes - 1; };
    if (use.widened && (overlaps(offset) || overlaps(offset - part.period))) return;

    // Between two repeats, the address belongs to the nearer.
    const bool beforeNext =
        offset >= part.bytes && offset < part.period && part.period - offset < offset - part.bytes;
    outside |= LaneMask{1} << lane;
    left.parts[lane] = &part;
    left.starts[lane] = beforeNext ? start + part.period : start;
  };
  for (const abi::Part *entry : use.parts) forEachPlace(warp, op, lanes, *entry, addresses.data(), checkLane);

  left.lanes = outside;
  left.instruction = op.index;
}

void pass(Warp &warp, const Op &op, LaneMask lanes) {
  const std::array<uint64_t, warpLanes> addresses = addressesOf(warp, op);
  std::vector<PassedParts> &passing = warp.pointers().passing;
  for (const abi::Part *entry : useOf(op).parts) {
    const size_t first = passing.size();
    const auto passLane = [&](unsigned lane, const abi::Part &part, uint64_t start) {
      // For a pointer that is outside its part already, it is not known which repeat is meant.
      if (entry->period != 0 && addresses[lane] - start > part.bytes) return;

      size_t free = first;
      while (free < passing.size() && passing[free].parts[lane]) ++free;
      if (free == passing.size()) passing.emplace_back().parameter = entry->pointer;
      passing[free].parts[lane] = &part;
      passing[free].starts[lane] = start;
    };
    forEachPlace(warp, op, lanes, *entry, addresses.data(), passLane);
  }
}

} // namespace

Handler handlerFor(PartOp op) {
  switch (op) {
  case PartOp::Anchor: return vectorised<anchor>();
  case PartOp::Select: return vectorised<lanewise<selectAnchor>>();
  case PartOp::Step: return vectorised<lanewise<step>>();
  case PartOp::Check: return check;
  case PartOp::Pass: return pass;
  }
  return nullptr;
}

} // namespace parapet::sim::ptx
