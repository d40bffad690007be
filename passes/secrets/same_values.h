// Tells when two values are worked out in the same way from the same things.
//
// The optimiser computes a value in each arm of a branch, if one arm needs it and the code after the branch does too.
// Which arm has run then makes no difference to it.
#pragma once

#include <llvm/IR/Instructions.h>

namespace parapet::passes {

bool areSame(const llvm::Value *one, const llvm::Value *other);

/// Whether it gives the same value whichever way its block was entered.
bool choosesNothing(const llvm::PHINode &phi);

} // namespace parapet::passes
