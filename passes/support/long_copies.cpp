// Turns long copies and fills into loops, while their source lines can still be kept.
#include "passes/support/long_copies.h"

#include "passes/support/own_metadata.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

using namespace llvm;

namespace parapet::passes {
namespace {

/// The back end's own threshold: it unrolls what is shorter, and keeps the location.
constexpr uint64_t loopBytes = 128;

bool isLong(const MemIntrinsic &bulk) {
  const auto *length = dyn_cast<ConstantInt>(bulk.getLength());
  return !length || length->getZExtValue() >= loopBytes;
}

void expand(MemIntrinsic &bulk, const TargetTransformInfo &target) {
  BasicBlock *before = bulk.getParent();
  if (auto *copy = dyn_cast<MemCpyInst>(&bulk))
    expandMemCpyAsLoop(copy, target);
  else if (auto *fill = dyn_cast<MemSetInst>(&bulk))
    expandMemSetAsLoop(fill);
  else if (!expandMemMoveAsLoop(cast<MemMoveInst>(&bulk), target))
    return;

  // The loop's blocks go between the two halves of the block that is split.
  for (BasicBlock *block = before; block != bulk.getParent();) {
    block = block->getNextNode();
    for (Instruction &instruction : *block) {
      if (&instruction == &bulk) break;
      instruction.setDebugLoc(bulk.getDebugLoc());
      if (isa<LoadInst, StoreInst>(instruction)) copyOwnMetadata(bulk, instruction);
    }
  }

  bulk.eraseFromParent();
}

} // namespace

PreservedAnalyses ExpandLongCopiesPass::run(Function &function, FunctionAnalysisManager &analyses) {
  if (!isDeviceModule(*function.getParent())) return PreservedAnalyses::all();

  SmallVector<MemIntrinsic *> found;
  for (Instruction &instruction : instructions(function))
    if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction); bulk && isLong(*bulk)) found.push_back(bulk);

  for (MemIntrinsic *bulk : found) expand(*bulk, analyses.getResult<TargetIRAnalysis>(function));
  return preservedUnless(!found.empty());
}

} // namespace parapet::passes
