// Turns Clang's annotations into marks (passes/secrets/marks.h).
#pragma once

#include "passes/support/required_pass.h"

namespace parapet::passes {

/// It runs before any optimisation.
struct ReadSecretMarksPass : RequiredPass<ReadSecretMarksPass> {
  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &);
};

} // namespace parapet::passes
