// Makes an instruction take effect only if a condition holds, in the same time and with the same requests either way.
#pragma once

#include <llvm/IR/IntrinsicInst.h>

namespace parapet::passes {

/// On the instructions that have taken a store's place.
constexpr llvm::StringLiteral conditionalStore = "parapet.conditional-store";

/// Whether makeConditional() takes it.
bool canBeMadeConditional(const llvm::Instruction &write);

/// For a copy or a fill that could be made conditional.
llvm::SmallVector<llvm::StoreInst *> replaceByStores(llvm::MemIntrinsic &bulk);

/// For a store, an atomic, a copy or a fill, which it may replace.
void makeConditional(llvm::Instruction &write, llvm::Value *condition);

} // namespace parapet::passes
