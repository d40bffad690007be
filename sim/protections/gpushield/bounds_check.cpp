#include "sim/protections/gpushield/bounds_check.h"

#include "sim/ptx/block.h"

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

/// Calls `visit(referent, lanes)` for each thing that the access's pointers belong to, which may be none.
template <class Visit> void forEachReferent(const WarpAccess &access, Visit visit) {
  for (LaneMask left = access.lanes; left != 0;) {
    const ptx::Identity identity = access.identities[std::countr_zero(left)];
    LaneMask same = access.oneIdentity ? left : 0;
    ptx::forEachLane(left & ~same,
                     [&](unsigned lane) { same |= LaneMask{access.identities[lane] == identity} << lane; });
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
    outside |= LaneMask{!bounds.allows(address, address, access.bytes, writes)} << lane;
  });
  return outside;
}

} // namespace

BoundsCheck::BoundsCheck(Simulation &simulation, const AddressSpace &memory, std::span<BoundsCache> caches,
                         uint64_t kernel, Extents extents)
    : simulation_(simulation), memory_(memory), caches_(caches), kernel_(kernel),
      extents_(std::move(extents)), stopsKernel_(simulation.configuration[onFailure] == "fault"),
      stallCycles_(simulation.counters[stallCycles]) {}

void BoundsCheck::useProofs(std::shared_ptr<const std::vector<uint8_t>> provedBytes, bool verify) {
  provedBytes_ = std::move(provedBytes);
  exemptBytes = provedBytes_ && !verify ? provedBytes_->data() : nullptr;
}

LaneMask BoundsCheck::permit(const ptx::Warp &warp, const WarpAccess &access) {
  const bool proved = isProved(access);
  LaneMask failed = 0, inPadding = 0;
  bool checked = false;
  if (!proved || !exemptBytes)
    forEachReferent(access, [&](ptx::Referent referent, LaneMask lanes) {
      const std::optional<Bounds> bounds = extents_.boundsOf(referent);
      if (!bounds) return;
      checked = true;
      const LaneMask outside = lanesOutside(*bounds, access, lanes);
      failed |= outside;
      if (referent.kind == ptx::Referent::Object && bounds->valid &&
          bounds->size != memory_.object(referent.index).size)
        inPadding |= checkPadding(warp, access, referent, lanes & ~outside);
    });
  if (access.space <= ptx::Space::Const) {
    Tally &tally = tallies_[warp.block().processor().index % tallies_.size()];
    (proved    ? tally.removed
     : checked ? tally.checked
               : tally.unchecked)
        .fetch_add(1, std::memory_order_relaxed);
  }
  if (failed != 0)
    record(warp, access, failed, proved ? FailedAccess::Finder::CheckOfProof : FailedAccess::Finder::Check);
  if (failed != 0 && stopsKernel_)
    warp.fail(ptx::Fault::Kind::Refused, *access.op, std::countr_zero(failed), "a bounds check failed");
  return access.lanes & ~failed & ~inPadding;
}

/// The padding up to a power of two is not kept: it reads as zero, and a store to it is noted for the kernel's end.
LaneMask BoundsCheck::checkPadding(const ptx::Warp &warp, const WarpAccess &access, ptx::Referent referent,
                                   LaneMask lanes) {
  const RegionBoundsTable::Decoded *tag = extents_.tagOf(referent);
  if (!tag || tag->type != RegionBoundsTable::BySize) return 0;
  const MemoryObject &object = memory_.object(referent.index);
  const LaneMask inPadding = lanesOutside({object.base, object.size, true}, access, lanes);
  if (inPadding != 0 && access.kind != ptx::AccessKind::Load)
    record(warp, access, inPadding, FailedAccess::Finder::Canary);
  return inPadding;
}

void BoundsCheck::record(const ptx::Warp &warp, const WarpAccess &access, LaneMask failed,
                         FailedAccess::Finder finder) {
  const unsigned lane = std::countr_zero(failed);
  const uint64_t order =
      (warp.block().linearIndex() * ptx::Block::maxWarps + warp.index()) * ptx::warpLanes + lane;
  const ptx::Referent referent = ptx::referentOf(access.identities[lane]);
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = failures_.try_emplace(access.op->index);
  FailedAccess &failure = entry->second;
  if (added || order < failure.order)
    failure = {access.op->provenance,
               access.kind,
               access.bytes,
               {access.address[lane] + ptx::windowFor(access.space)},
               referent,
               referent.kind == ptx::Referent::Piece && !memory_.pieces[referent.piece()].live,
               finder,
               warp.block().index(),
               warp.threadIndex(lane),
               order,
               failure.count};
  failure.count += std::popcount(failed);
}

CheckTiming::Lookup BoundsCheck::lookUp(const WarpAccess &access, unsigned sm, Cycle now,
                                        MemorySystem &memory) {
  Lookup all;
  if (!access.identities || isProved(access) || access.identities[std::countr_zero(access.lanes)] == 0)
    return all;
  // Lanes that point into different buffers are checked one buffer after another.
  forEachReferent(access, [&](ptx::Referent referent, LaneMask) {
    const RegionBoundsTable::Decoded *tag = extents_.lookUpTag(referent);
    if (!tag || tag->type != RegionBoundsTable::ById) return;
    const Lookup one = caches_[sm].lookUp(kernel_, tag->id, extents_.table().addressOf(tag->id), now, memory);
    all = {std::max(one.latency, all.latency + 1), one.gate ? one.gate : all.gate};
  });
  return all;
}

Cycle BoundsCheck::stall(const Lookup &lookup, const Outcome &outcome) {
  // A miss in the L1 hides the check, and so does each further transaction for a cycle.
  const Cycle hidden = verdictDue + outcome.transactions - 1;
  const Cycle bubbles = outcome.hitL1 && lookup.latency > hidden ? lookup.latency - hidden : 0;
  stallCycles_ += bubbles;
  return bubbles;
}

bool BoundsCheck::metUnknownPointers() const {
  return std::ranges::any_of(tallies_, [](const Tally &tally) { return tally.unchecked != 0; });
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
