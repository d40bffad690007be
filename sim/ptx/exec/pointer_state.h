// What a warp and a block keep about pointers, beside their registers and memory, when pointers are tracked.
#pragma once

#include "abi/bounds_table.h"
#include "sim/ptx/exec/access.h"
#include "sim/ptx/exec/stack_regions.h"

#include <unordered_map>

namespace parapet::sim::ptx {

/// Which of its site's pointers an access goes through, as in abi::Part::pointer.
constexpr uint32_t pointerOf(AccessKind kind) {
  return kind == AccessKind::Load ? abi::Part::readPointer : abi::Part::writtenPointer;
}

/// For each lane, a part of an object and where that starts, as an address within its space.
struct PlacedParts {
  std::array<const abi::Part *, warpLanes> parts{};
  std::array<uint64_t, warpLanes> starts{};
};

/// The part to which a call has confined one of its arguments. A lane that has none has a null part.
struct PassedParts : PlacedParts {
  uint32_t parameter = 0;
};

/// The parts that some lanes' addresses have left, in the instruction with this index.
struct LeftParts : PlacedParts {
  LaneMask lanes = 0;
  uint32_t instruction = 0;
};

struct WarpPointers {
  void start() {
    for (LeftParts &each : left) each.lanes = 0;
    onStack.clear();
    regions.clear();
    pickedUp.clear();
    rounded.clear();
    passing.clear();
    passed.clear();
    stackHoldsStrays = false;
  }

  void called(uint32_t frame) {
    if (passing.empty() && passed.empty()) return;
    if (frame >= passed.size()) passed.resize(frame + 1);
    passed[frame].swap(passing);
    passing.clear();
  }

  LaneMask lanesOutsidePart(const WarpAccess &access) const {
    const LeftParts &outside = left[pointerOf(access.kind)];
    return outside.instruction == access.op->index ? outside.lanes : 0;
  }

  std::vector<StoredPointer> onStack; ///< For each word and lane, as far as the stack holds any.
  bool stackHoldsStrays = false;
  StackRegions regions;

  /// The strays that it has split, or has loaded in pieces, by their values. See stored_pointers.h.
  std::unordered_map<uint64_t, Identity> pickedUp;
  /// What went with the values that its latest atomic operation returned.
  alignas(64) Identity exchanged[warpLanes] = {};
  /// For each instruction that finds the word around a pointer, the low bits of the pointers that it last had.
  std::map<const Op *, std::array<uint32_t, warpLanes>> rounded;

  std::vector<PassedParts> passing;             ///< With the call that is being prepared.
  std::vector<std::vector<PassedParts>> passed; ///< By frame.
  std::array<LeftParts, 2> left;                ///< By pointerOf(), since a copy has two pointers.
};

struct BlockPointers {
  void start() {
    inShared.clear();
    inGlobal.clear();
    sharedHoldsStrays = false;
  }

  std::vector<StoredPointer> inShared; ///< For each word, as far as the shared memory holds any.
  bool sharedHoldsStrays = false;
  /// The addresses of its shared and stack arrays that it has stored in global memory. They mean nothing to others.
  std::map<uint64_t, StoredPointer> inGlobal;
};

} // namespace parapet::sim::ptx
