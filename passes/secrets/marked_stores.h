// Marks what is stored in marked memory.
//
// The optimiser hands a stored value straight to the loads that follow, and keeps stack variables in registers. The
// mark on the memory would then reach nothing. So it moves to the values that go in, and to the sources of copies. A
// stack variable whose every use is known needs no mark after that, and can live in registers as an unmarked one would.
#pragma once

#include "passes/support/required_pass.h"

namespace parapet::passes {

/// On a store whose value has been marked.
constexpr llvm::StringLiteral markedStore = "parapet.marked";

/// Whether it has changed the function.
bool markStores(llvm::Function &function);

/// It must run after each round of inlining, before stack variables are promoted.
struct MarkStoresPass : RequiredPass<MarkStoresPass> {
  llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &) {
    return preservedUnless(isDeviceModule(*function.getParent()) && markStores(function));
  }
};

} // namespace parapet::passes
