// Inlining by hand, for passes that need one function's whole story.
#pragma once

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace parapet::passes {

/// Inlines the calls whose callee `wanted` accepts, and those that come with them, `rounds` deep. The function
/// may be optimised afterwards, whatever -O said.
inline void inlineCalls(llvm::Function &function, unsigned rounds,
                        llvm::function_ref<bool(llvm::Function &)> wanted) {
  function.removeFnAttr(llvm::Attribute::OptimizeNone);

  for (unsigned round = 0; round < rounds; ++round) {
    llvm::SmallVector<llvm::CallBase *> calls;
    for (llvm::Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);

    for (llvm::CallBase *call : calls) {
      llvm::Function *callee = call->getCalledFunction();
      llvm::InlineFunctionInfo info;
      if (callee && callee != &function && !callee->isDeclaration() && !callee->isInterposable() &&
          wanted(*callee))
        InlineFunction(*call, info);
    }
  }
}

} // namespace parapet::passes
