// print<parapet-taint>: each kernel's marked memory, its secret instructions, and what they decide.
#pragma once

#include "passes/support/required_pass.h"

namespace parapet::passes {

struct TaintPrinterPass : RequiredPass<TaintPrinterPass> {
  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses);
};

} // namespace parapet::passes
