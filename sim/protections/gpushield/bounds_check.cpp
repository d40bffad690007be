#include "sim/protections/gpushield/bounds_check.h"

#include "sim/ptx/exec/lanes.h"
#include "sim/ptx/exec/pointer_state.h"
#include "sim/ptx/exec/source_location.h"
#include "sim/ptx/exec/stored_pointers.h"

namespace parapet::sim::gpushield {
namespace {

using ptx::LaneMask;
using ptx::WarpAccess;

const ChoiceOption onFailure(
    "gpushield.on_failure", {"fault", "log"},
    "Stop the kernel at the first violation; or go on, with such loads giving zero and stores dropped.");

const Counter checks("gpushield.checks",
                     "Global warp accesses that were checked against their buffers' bounds.");
const Counter removed("gpushield.checks_removed",
                      "Global warp accesses that needed no check, because of a proof.");
const Counter unchecked("gpushield.unchecked",
                        "Global warp accesses through pointers that belong to no known object.");
const Counter stallCycles("gpushield.stall_cycles", "Bubbles that checks put into load/store pipelines.");

/// A load/store pipeline needs the verdict this long after the addresses (the paper's Figure 12).
constexpr Cycle verdictDue = 2;

/// The lanes of the access that have this identity.
LaneMask lanesWith(const WarpAccess &access, ptx::Identity identity) {
  ptx::Identity differences = 0;
  for (unsigned lane = 0; lane < ptx::warpLanes; ++lane) differences |= access.identities[lane] ^ identity;
  if (differences == 0) return access.lanes;

  return access.lanes & ptx::lanesWhere([&](unsigned lane) { return access.identities[lane] == identity; });
}

LaneMask lanesOutsidePart(const WarpAccess &access) {
  return access.warp->pointers().lanesOutsidePart(access);
}

/// Calls `visit(referent, lanes)` for each thing that the access's pointers belong to, which may be none.
template <class Visit> void forEachReferent(const WarpAccess &access, Visit visit) {
  for (LaneMask left = access.lanes; left != 0;) {
    const ptx::Identity identity = access.identities[std::countr_zero(left)];
    const LaneMask same = lanesWith(access, identity);
    left &= ~same;
    visit(ptx::referentOf(identity), same);
  }
}

LaneMask lanesOutside(const Bounds &bounds, const WarpAccess &access, LaneMask lanes) {
  const uint64_t window = ptx::windowFor(access.space);
  const bool writes = access.kind != ptx::AccessKind::Load;
  if (access.lowest <= access.highest &&
      bounds.allows(access.lowest + window, access.highest + window, access.bytes, writes) &&
      access.highest - access.lowest < bounds.size)
    return 0;

  LaneMask outside = 0;
  ptx::forEachLane(lanes, [&](unsigned lane) {
    const uint64_t address = access.address[lane] + window;
    outside |= LaneMask{!bounds.allows(address, address, access.bytesOf(lane), writes)} << lane;
  });
  return outside;
}

/// An atomic of one or two bytes is made from a load and a compare-and-swap of the word around it, which may reach
/// past its object. These are the lanes that have rounded a pointer within the bounds down to their address.
LaneMask lanesInNarrowAtomic(const Bounds &bounds, const WarpAccess &access, LaneMask lanes) {
  const ptx::Warp &warp = *access.warp;
  const bool updates = access.kind == ptx::AccessKind::Atomic;
  const bool prepares = access.kind == ptx::AccessKind::Load &&
                        (access.coherent || warp.block().grid().launch.program->swapsWords);
  if ((access.bytes != 2 && access.bytes != 4) || (!updates && !prepares)) return 0;

  LaneMask found = 0;
  for (const auto &[op, pointers] : warp.pointers().rounded)
    ptx::forEachLane(lanes, [&](unsigned lane) {
      const uint32_t into = pointers[lane] - uint32_t(access.address[lane]);
      const uint64_t meant = access.address[lane] + ptx::windowFor(access.space) + into;
      found |= LaneMask{into < access.bytes && bounds.allows(meant, meant, 1, updates)} << lane;
    });
  return found;
}

LaneMask failingLanes(const Bounds &bounds, const WarpAccess &access, LaneMask lanes) {
  const LaneMask outside = lanesOutside(bounds, access, lanes);
  return outside == 0 ? 0 : outside & ~lanesInNarrowAtomic(bounds, access, outside);
}

} // namespace

BoundsCheck::BoundsCheck(Simulation &simulation, const AddressSpace &memory, std::span<BoundsCache> caches,
                         uint64_t kernel, Extents extents)
    : simulation_(simulation), memory_(memory), caches_(caches), kernel_(kernel),
      extents_(std::move(extents)), stopsKernel_(simulation.configuration[onFailure] == "fault"),
      stallCycles_(simulation.counters[stallCycles]) {
  constexpr uint32_t mostScanned = 16;
  for (uint32_t index = 0; index < mostScanned; ++index) {
    const ptx::Referent referent{ptx::Referent::Array, index};
    const std::optional<Bounds> bounds = extents_.boundsOf(referent);
    if (!bounds || !bounds->valid) continue;

    const uint64_t start = bounds->base.value - ptx::sharedWindow;
    if (start < ptx::windowBytes)
      sharedArrays_.push_back({identityOf(referent), start, start + bounds->size});
  }
}

/// A short cut for the commonest access that has no proof. False says nothing.
bool BoundsCheck::isWithinSharedArray(const WarpAccess &access) const {
  const ptx::Identity identity = access.identities[std::countr_zero(access.lanes)];
  if (access.space != ptx::Space::Shared || lanesWith(access, identity) != access.lanes) return false;

  const auto array = std::ranges::find(sharedArrays_, identity, &SharedArray::identity);
  return array != sharedArrays_.end() && array->start <= access.lowest && access.lowest <= access.highest &&
         access.highest < array->end && access.bytes <= array->end - access.highest;
}

void BoundsCheck::useProofs(std::shared_ptr<const std::vector<uint8_t>> provedBytes, bool verify) {
  provedBytes_ = std::move(provedBytes);
  checksProved_ = verify;
}

/// Global accesses always go on to be judged, which counts them.
bool BoundsCheck::needsNoCheck(const WarpAccess &access) const {
  if (!access.identities) return true;
  if (access.space <= ptx::Space::Const || lanesOutsidePart(access) != 0) return false;

  const bool staysInPlace = access.identities[std::countr_zero(access.lanes)] == ptx::inPlaceIdentity;
  return (isProved(access) && !checksProved_) || staysInPlace || isWithinSharedArray(access);
}

LaneMask BoundsCheck::permit(const WarpAccess &access) {
  return needsNoCheck(access) ? access.lanes : judge(access);
}

[[gnu::noinline]] LaneMask BoundsCheck::judge(const WarpAccess &access) {
  const ptx::Warp &warp = *access.warp;
  using Finder = FailedAccess::Finder;
  const bool proved = isProved(access);
  LaneMask failed = 0;
  LaneMask rightlyLeft = 0;
  LaneMask inPadding = 0;
  LaneMask unknown = 0;
  bool checked = false;

  if (!proved || checksProved_)
    forEachReferent(access, [&](ptx::Referent referent, LaneMask lanes) {
      const std::optional<Bounds> bounds = extents_.boundsOf(referent, &warp);
      if (!bounds) {
        if (access.space <= ptx::Space::Const || !extents_.exists(referent, &warp)) unknown |= lanes;
        return;
      }
      checked = true;
      LaneMask outside = failingLanes(*bounds, access, lanes);
      if (outside != 0) rightlyLeft |= lanesThatMayLeave(access, referent, *bounds, outside);
      outside &= ~rightlyLeft;
      failed |= outside;
      if (referent.kind == ptx::Referent::Object && bounds->valid &&
          bounds->size != memory_.object(referent.index).size)
        inPadding |= checkPadding(access, referent, lanes & ~outside);
    });
  if (unknown != 0 && !proved) failed |= checkUnknown(access, unknown);

  if (access.space <= ptx::Space::Const) {
    Tally &tally = tallies_[warp.block().processor().index % tallies_.size()];
    if (proved)
      tally.removed.fetch_add(1, std::memory_order_relaxed);
    else if (checked)
      tally.checked.fetch_add(1, std::memory_order_relaxed);
    else
      tally.unchecked.fetch_add(1, std::memory_order_relaxed);
  }

  if (failed != 0) record(access, failed, proved ? Finder::CheckOfProof : Finder::Check);
  if (const LaneMask outside = lanesOutsideParts(access) & ~failed & ~rightlyLeft) {
    record(access, outside, Finder::CheckOfPart);
    failed |= outside;
  }

  if (failed != 0 && stopsKernel_)
    warp.fail(ptx::Fault::Kind::Refused, *access.op, std::countr_zero(failed), "a bounds check failed");
  return access.lanes & ~failed & ~inPadding;
}

/// Two idioms take a pointer out of its object rightly: adding the distance to another object, and nvcc's `new T[n]`,
/// which stores the count just before the block that malloc has given it.
LaneMask BoundsCheck::lanesThatMayLeave(const WarpAccess &access, ptx::Referent referent,
                                        const Bounds &bounds, LaneMask lanes) const {
  const ptx::Grid &grid = access.warp->block().grid();
  LaneMask legal = 0;
  for (const ptx::Identity other :
       grid.environment.shadow.distances.leadingFrom(identityOf(referent), grid.launch.program->serial))
    if (const std::optional<Bounds> otherBounds = extents_.boundsOf(ptx::referentOf(other), access.warp))
      legal |= lanes & ~failingLanes(*otherBounds, access, lanes);

  constexpr int countBytes = sizeof(uint64_t);
  const bool isBlock =
      referent.kind == ptx::Referent::Piece && extents_.objectOf(referent) == grid.launch.heap;
  if (isBlock && bounds.valid && access.bytes == countBytes && !siteOf(*access.op->provenance))
    legal |= lanes & ~lanesOutside({{bounds.base.value - countBytes}, countBytes, true}, access, lanes);
  return legal;
}

/// A pointer whose origin is not known is taken for one of the object that it points into, or near.
ptx::Referent BoundsCheck::referentOf(const WarpAccess &access, unsigned lane) const {
  const ptx::Referent carried = ptx::referentOf(access.identities[lane]);
  if (extents_.exists(carried, access.warp)) return carried;

  const uint64_t address = access.address[lane] + ptx::windowFor(access.space);
  return ptx::referentOf(identityOfRebuilt(*access.warp, address, ptx::identityByValue(memory_, address)));
}

LaneMask BoundsCheck::checkUnknown(const WarpAccess &access, LaneMask lanes) {
  if (!metUnknownPointers_.load(std::memory_order_relaxed)) metUnknownPointers_ = true;
  if (!extents_.extended() || access.space > ptx::Space::Const) return 0;

  LaneMask failed = 0;
  ptx::forEachLane(lanes, [&](unsigned lane) {
    if (const std::optional<Bounds> bounds = extents_.boundsOf(referentOf(access, lane), access.warp))
      failed |= failingLanes(*bounds, access, LaneMask{1} << lane);
  });
  return failed;
}

LaneMask BoundsCheck::lanesOutsideParts(const WarpAccess &access) const {
  LaneMask outside = lanesOutsidePart(access) & access.lanes;
  if (extents_.extended()) return outside;

  const ptx::PlacedParts &left = access.warp->pointers().left[ptx::pointerOf(access.kind)];
  ptx::forEachLane(outside, [&](unsigned lane) {
    if (left.parts[lane]->kind == abi::Part::Kind::Member) outside &= ~(1U << lane);
  });
  return outside;
}

/// The padding up to a power of two is not kept: it reads as zero, and a store to it is noted for the kernel's end.
LaneMask BoundsCheck::checkPadding(const WarpAccess &access, ptx::Referent referent, LaneMask lanes) {
  const RegionBoundsTable::Decoded *tag = extents_.tagOf(referent.index);
  if (!tag || tag->type != RegionBoundsTable::BySize) return 0;

  const MemoryObject &object = memory_.object(referent.index);
  const LaneMask inPadding = failingLanes({object.base, object.size, true}, access, lanes);
  if (inPadding != 0 && access.kind != ptx::AccessKind::Load)
    record(access, inPadding, FailedAccess::Finder::Canary);
  return inPadding;
}

FailedAccess BoundsCheck::describe(const WarpAccess &access, unsigned lane,
                                   FailedAccess::Finder finder) const {
  const ptx::Warp &warp = *access.warp;
  const ptx::Referent referent = referentOf(access, lane);
  const uint64_t window = ptx::windowFor(access.space);
  // A 32-bit shared address that is just below zero has wrapped.
  const bool wrapped = access.space == ptx::Space::Shared && access.address[lane] >> 31 == 1;
  FailedAccess failure{.where = access.op->provenance,
                       .kind = access.kind,
                       .bytes = access.bytesOf(lane),
                       .address = {window + access.address[lane] - (wrapped ? ptx::windowBytes : 0)},
                       .referent = referent,
                       .bounds = extents_.boundsOf(referent, &warp).value_or(Bounds{.valid = true}),
                       .array = extents_.namedArray(referent, &warp),
                       .finder = finder,
                       .block = warp.block().index(),
                       .thread = warp.threadIndex(lane)};

  // A stack variable says more than the place that it shares with others, also when the access has left both.
  const ptx::PlacedParts &left = warp.pointers().left[ptx::pointerOf(access.kind)];
  const bool leavesPart = ((lanesOutsidePart(access) >> lane) & 1) != 0;
  if (leavesPart && failure.bounds.valid &&
      (finder == FailedAccess::Finder::CheckOfPart ||
       left.parts[lane]->kind == abi::Part::Kind::StackVariable)) {
    failure.part = left.parts[lane];
    failure.bounds = {{window + left.starts[lane]}, failure.part->bytes, true};
  }
  return failure;
}

void BoundsCheck::record(const WarpAccess &access, LaneMask failed, FailedAccess::Finder finder) {
  const ptx::Warp &warp = *access.warp;
  const unsigned lane = std::countr_zero(failed);
  const uint64_t order =
      (warp.block().linearIndex() * ptx::Block::maxWarps + warp.index()) * ptx::warpLanes + lane;

  const std::lock_guard lock(mutex_);
  const auto [entry, added] = failures_.try_emplace(access.op->index);
  FailedAccess &failure = entry->second;
  const uint64_t count = failure.count + std::popcount(failed);
  if (added || order < failure.order) {
    failure = describe(access, lane, finder);
    failure.order = order;
  }
  failure.count = count;
}

CheckTiming::Lookup BoundsCheck::lookUp(const WarpAccess &access, unsigned sm, Cycle now,
                                        MemorySystem &memory) {
  Lookup all;
  if (!access.identities || access.lanes == 0 || isProved(access) ||
      access.identities[std::countr_zero(access.lanes)] == ptx::inPlaceIdentity)
    return all;

  // Lanes that point into different buffers are checked one buffer after another.
  BoundsCache::Wait *wait = nullptr;
  forEachReferent(access, [&](ptx::Referent referent, LaneMask) {
    const RegionBoundsTable::Decoded *tag = extents_.lookUpTag(referent, access.warp);
    if (!tag || tag->type != RegionBoundsTable::ById) return;

    const Cycle latency =
        caches_[sm].lookUp(kernel_, tag->id, extents_.table().addressOf(tag->id), now, memory, wait);
    all.latency = std::max(latency, all.latency + 1);
  });
  if (wait) all.gate = &wait->gate;
  return all;
}

Cycle BoundsCheck::stall(const Lookup &lookup, const Outcome &outcome) {
  // A miss in the L1 hides the check, and so does each further transaction for a cycle.
  const Cycle hidden = verdictDue + outcome.transactions - 1;
  const Cycle bubbles = outcome.hitL1 && lookup.latency > hidden ? lookup.latency - hidden : 0;
  stallCycles_ += bubbles;
  return bubbles;
}

std::map<uint32_t, FailedAccess> BoundsCheck::finish() {
  for (const Tally &tally : tallies_) {
    simulation_.counters[checks] += tally.checked;
    simulation_.counters[removed] += tally.removed;
    simulation_.counters[unchecked] += tally.unchecked;
  }
  return std::move(failures_);
}

} // namespace parapet::sim::gpushield
