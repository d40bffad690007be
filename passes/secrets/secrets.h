// The transform: it gives the driver each kernel's secrets, and warns of what padding does not hide.
//
// It has two halves, with the bounds pass between them. The first must see copies before they become loops, and leaves
// no mark in the way of a bounds proof. The second names loads by the sites that the bounds pass has given them.
#pragma once

#include "passes/support/required_pass.h"

namespace parapet::passes {

class FollowSecretsPass : public RequiredPass<FollowSecretsPass> {
public:
  /// The functions of a linkable module may be called from other modules.
  explicit FollowSecretsPass(bool isLinkable = false) : isLinkable_(isLinkable) {}
  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses);

private:
  bool isLinkable_;
};

struct AttachSecretsPass : RequiredPass<AttachSecretsPass> {
  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses);
};

} // namespace parapet::passes
