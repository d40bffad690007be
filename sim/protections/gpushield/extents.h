// How far each kind of pointer may reach in one launch.
#pragma once

#include "sim/protections/gpushield/region_bounds_table.h"
#include "sim/ptx/access.h"
#include "sim/ptx/launch.h"

namespace parapet::sim::gpushield {

class Extents {
public:
  /// Without `extended`, only what the paper's hardware knows of is checked.
  Extents(const ptx::Launch &launch, const AddressSpace &memory, RegionBoundsTable table, bool extended)
      : launch_(launch), memory_(memory), table_(std::move(table)), extended_(extended) {}

  /// In generic addresses. Nothing if such pointers go unchecked.
  std::optional<Bounds> boundsOf(ptx::Referent referent) const;
  /// The tag that such pointers carry: a piece or a sub-buffer has that of its buffer. Null if none.
  const RegionBoundsTable::Decoded *tagOf(ptx::Referent referent) const;
  const RegionBoundsTable &table() const { return table_; }

  /// For a kernel that can reach every live object. Entering them all at each launch would take time in proportion
  /// to their number, so `enter` is called to tag an object when the hardware first looks for its entry.
  void reachAllObjects(std::function<void(RegionBoundsTable &, const MemoryObject &)> enter) {
    enter_ = std::move(enter);
  }
  /// Like tagOf(), for the hardware. Only a timed run, which has one thread, may call it.
  const RegionBoundsTable::Decoded *lookUpTag(ptx::Referent referent);

  /// Null unless it is an array in the launch's arguments.
  const ptx::ArgumentArray *argumentArray(ptx::Referent referent) const;
  /// Null unless it is one of the program's shared or stack arrays.
  const ptx::NamedArray *namedArray(ptx::Referent referent) const;
  /// The buffer or variable that it is, or is part of; or 0.
  ObjectId objectOf(ptx::Referent referent) const;

private:
  std::optional<Bounds> wholeObject(ObjectId object) const;

  const ptx::Launch &launch_;
  const AddressSpace &memory_;
  RegionBoundsTable table_;
  bool extended_;
  std::function<void(RegionBoundsTable &, const MemoryObject &)> enter_;
};

} // namespace parapet::sim::gpushield
