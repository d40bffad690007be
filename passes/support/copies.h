// Calls that return their one argument, and exist only so that the optimiser keeps the two apart.
#pragma once

#include <llvm/IR/Instructions.h>

namespace parapet::passes {

/// On the function that they call. Parapet's own analyses of values look through them.
constexpr llvm::StringLiteral copyAttribute = "parapet-copy";

/// Null if the value is no such call.
inline llvm::Value *copiedBy(const llvm::Value &value) {
  const auto *call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call && call->hasFnAttr(copyAttribute) ? call->getArgOperand(0) : nullptr;
}

} // namespace parapet::passes
