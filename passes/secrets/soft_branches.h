// Replaces a secret branch with code that runs both of its arms, one after the other.
#pragma once

#include "passes/secrets/effects.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

namespace parapet::passes {

/// Where the condition joins a public part to a secret one, as in `i < n && key[i]`, it branches on the public part
/// first, since that may be what keeps the arm's addresses valid. False if there is no such part.
bool splitOffPublicCondition(llvm::BranchInst &branch,
                             llvm::function_ref<bool(const llvm::Value *)> isSecret);

class BothArms {
public:
  BothArms(llvm::BranchInst &branch, const EffectAnalysis &effects);

  /// Why the arms cannot both run. Empty if they can.
  const std::string &obstacle() const { return obstacle_; }
  /// From the branch to where the arms meet, without either.
  const llvm::SetVector<llvm::BasicBlock *> &blocks() const { return blocks_; }

  /// Loops and public branches within the arms stay as they are. Blocks that both arms had may become unreachable.
  void run();

private:
  struct Arm {
    llvm::BasicBlock *entry, *exit;
  };

  llvm::SetVector<llvm::BasicBlock *> reachedFrom(llvm::BasicBlock *entry) const;
  llvm::SetVector<llvm::BasicBlock *> copyOf(const llvm::SetVector<llvm::BasicBlock *> &blocks);
  Arm isolate(unsigned successor, llvm::Value *isTaken);

  llvm::BranchInst &branch_;
  llvm::BasicBlock *meeting_ = nullptr;
  llvm::SetVector<llvm::BasicBlock *> blocks_;
  std::string obstacle_;
};

} // namespace parapet::passes
