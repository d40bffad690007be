// The helper ops that carry pointers' identities at run time.
#pragma once

#include "sim/ptx/build/draft.h"

namespace parapet::sim::ptx {

/// Operand 0 receives the identity. The comments give the other operands.
enum class IdentityOp : uint8_t {
  Add,       ///< Two identities.
  Subtract,  ///< Likewise.
  Or,        ///< Likewise.
  Xor,       ///< Likewise.
  Select,    ///< Two identities, and a predicate.
  And,       ///< Two identities, and their values.
  Lesser,    ///< Likewise.
  Greater,   ///< Likewise.
  Rebuild,   ///< A value that has been put together from halves.
  Recall,    ///< A value that has just been loaded. The immediate is its offset within the access.
  Exchanged, ///< None: it is for what an atomic operation has just returned.
  OnStack,   ///< An address, Op::mode bytes into the array whose index is the immediate.
  Allocated, ///< The address from an alloca, and the size that was wanted plus Op::mode. The immediate is as above.

  // These read operand 0 instead.
  Remember, ///< A value that has just been stored. The immediate is its offset within the access.
  PickUp,   ///< A value that is about to be split.
  Distance, ///< The identity of the other value in a difference. See PointerDistances.
};

/// `storage` is that of the values, for an op that reads any.
Handler handlerFor(IdentityOp op, RegisterClass storage = RegisterClass::Wide);

/// Copies operand 1 to operand 0.
Handler copyingHandler(RegisterClass storage);
/// Notes operand 0 in WarpPointers::rounded.
Handler roundingHandler(RegisterClass storage);

} // namespace parapet::sim::ptx
