// -fparapet=secrets-soft: makes a kernel's time independent of its marked secrets, on cards without GhostLeg.
#pragma once

#include "passes/support/required_pass.h"

namespace parapet::passes {

/// What it cannot mend is an error. It runs after the optimiser, which would undo its work.
struct SoftSecretsPass : RequiredPass<SoftSecretsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses);
};

} // namespace parapet::passes
