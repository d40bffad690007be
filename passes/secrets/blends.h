// Keeps a secret choice between loaded values from deciding which load is made.
//
// The optimiser turns a program's masks into choices. The back end makes one load of two that are chosen between, from a
// chosen address, and ptxas skips a load whose value is not chosen. Neither sees through a mask of which it knows nothing.
#pragma once

#include <llvm/IR/Instructions.h>

namespace parapet::passes {

bool choosesLoadedValue(const llvm::SelectInst &choice);

/// Replaces it with arithmetic on a mask.
void blend(llvm::SelectInst &choice);

} // namespace parapet::passes
