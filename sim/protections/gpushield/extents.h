// How far each kind of pointer may reach in one launch.
#pragma once

#include "sim/protections/gpushield/region_bounds_table.h"
#include "sim/ptx/exec/warp.h"

namespace parapet::sim::gpushield {

/// Where a function takes a warp, that is the one that holds the pointer. Only stack arrays need it.
class Extents {
public:
  /// Gives the pointers with this identity an ID, and an entry with these bounds.
  using Enter = std::function<void(RegionBoundsTable &, ptx::Identity, Bounds)>;

  /// Without `extended`, only what the paper's hardware knows of is checked.
  ///
  /// A kernel may reach every live object, and have any number of stack arrays. Entering them all at each launch would
  /// take time in proportion to their number, so `enter` is called when the hardware first looks for an entry.
  Extents(const ptx::Launch &launch, const AddressSpace &memory, RegionBoundsTable table, bool extended,
          Enter enter)
      : launch_(launch), memory_(memory), table_(std::move(table)), extended_(extended),
        enter_(std::move(enter)) {}

  bool extended() const { return extended_; }
  /// False for what arithmetic on several pointers leaves, and for none.
  bool exists(ptx::Referent referent, const ptx::Warp *warp = nullptr) const;
  /// In generic addresses. Nothing if such pointers go unchecked. They are not valid if its lifetime has ended.
  std::optional<Bounds> boundsOf(ptx::Referent referent, const ptx::Warp *warp = nullptr) const;
  /// False too if the program has queued its release, and has not ordered this launch before that.
  bool isLive(const MemoryObject &object) const;

  /// The tag that a buffer's pointers carry, and those of its pieces and sub-buffers. Null if none.
  const RegionBoundsTable::Decoded *tagOf(ObjectId object) const;
  /// The tag of any pointer, for the hardware. Only a timed run, which has one thread, may call it.
  const RegionBoundsTable::Decoded *lookUpTag(ptx::Referent referent, const ptx::Warp *warp);
  const RegionBoundsTable &table() const { return table_; }

  /// Null unless it is an array in the launch's arguments.
  const ptx::ArgumentArray *argumentArray(ptx::Referent referent) const;
  /// Null unless it is one of the program's arrays.
  const ptx::NamedArray *namedArray(ptx::Referent referent, const ptx::Warp *warp = nullptr) const;
  /// The buffer or variable that it is, or is part of; or 0.
  ObjectId objectOf(ptx::Referent referent) const;

private:
  bool checks(const ptx::NamedArray &array) const;
  std::optional<Bounds> wholeObject(ObjectId object) const;
  Bounds pieceBounds(ptx::Referent referent) const;

  const ptx::Launch &launch_;
  const AddressSpace &memory_;
  RegionBoundsTable table_;
  bool extended_;
  Enter enter_;
};

} // namespace parapet::sim::gpushield
