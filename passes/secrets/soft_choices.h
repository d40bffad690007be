// Undoes the optimiser's merging of two look-ups into one, whose address is a choice between theirs.
#pragma once

#include <llvm/IR/Instruction.h>

namespace parapet::passes {

/// Gives each alternative of the address a load or store of its own, under a branch. False if it is no such choice.
/// Either way, it may join the block to the one before.
bool separateChoices(llvm::Instruction &access);

} // namespace parapet::passes
