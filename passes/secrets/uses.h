// Finds the instructions whose time may depend on a secret.
#pragma once

#include "passes/secrets/taint.h"

namespace parapet::passes {

struct TimedUse {
  abi::SecretUse::Kind kind;
  const Frame *frame;
  llvm::Instruction *instruction;
  const llvm::Value *operand; ///< The secret one.
  Taint taint;
};

/// In the order of the frames and their instructions.
std::vector<TimedUse> findTimedUses(TaintAnalysis &taint, llvm::FunctionAnalysisManager &analyses);

/// With the user's line, and the path from the secret.
abi::SecretUse describe(const TimedUse &use, const TaintAnalysis &taint);

} // namespace parapet::passes
