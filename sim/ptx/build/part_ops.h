// The helper ops that carry pointers' anchors, and compare addresses with the parts that they are confined to.
#pragma once

#include "sim/ptx/exec/op.h"

namespace parapet::sim::ptx {

/// An anchor is an address within its space, or this.
constexpr uint64_t noAnchor = ~uint64_t{0};

/// The comments give the operands.
enum class PartOp : uint8_t {
  Anchor, ///< The result, and a pointer that is the immediate's number of bytes past it.
  Select, ///< The result, two anchors, and a predicate.
  Step,   ///< The result, and the anchors and then the identities of two values, of which one is an offset.
  // For these two, the immediate points at a PartUse.
  Check, ///< An address, its anchor, and for a partial access its bytes. It sets WarpPointers::left.
  Pass,  ///< An argument of the next call, and its anchor.
};

Handler handlerFor(PartOp op);

} // namespace parapet::sim::ptx
