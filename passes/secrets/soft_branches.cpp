#include "passes/secrets/soft_branches.h"

#include "passes/secrets/marks.h"
#include "passes/secrets/same_values.h"
#include "passes/secrets/soft_effects.h"
#include "passes/support/own_metadata.h"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

bool isWrite(const Instruction &instruction) {
  return isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst, MemIntrinsic>(instruction);
}

/// Empty if the instruction can run when its arm is not taken.
StringRef obstacleIn(Instruction &instruction, const EffectAnalysis &analysis) {
  if (isWrite(instruction))
    return canBeMadeConditional(instruction) ? "" : "a write that cannot be made to do nothing";
  if (isa<AllocaInst>(instruction)) return "an alloca";
  if (isDeclassification(instruction)) return "a declassification, which would then always be made";

  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || memoryMarkOf(*call) || isAssumeLikeIntrinsic(call)) return "";

  const Effects effects = analysis.of(instruction);
  if (const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand())) {
    const StringRef text = assembly->getAsmString();
    const bool stores = any_of(effects.memory, [](const MemoryEffect &effect) { return effect.writes; });
    const bool involvesOthers =
        text.contains(".sync") || text.contains("bar") || text.contains("trap") || text.contains("exit");
    const bool hasEffect = stores || involvesOthers || effects.branches || effects.sharesRegisters;
    return hasEffect ? "assembly with an effect" : "";
  }
  if (call->isConvergent()) return "a call, a barrier or an exchange between lanes";
  return call->mayHaveSideEffects() ? "a call with an effect" : "";
}

} // namespace

bool splitOffPublicCondition(BranchInst &branch, function_ref<bool(const Value *)> isSecret) {
  using namespace PatternMatch;
  const bool needsAll = match(branch.getCondition(), m_LogicalAnd());
  SmallVector<Value *> publicParts, secretParts;
  SmallVector<Value *> work{branch.getCondition()};
  while (!work.empty()) {
    Value *part = work.pop_back_val();
    Value *first = nullptr, *second = nullptr;
    const bool isJoined = needsAll ? match(part, m_LogicalAnd(m_Value(first), m_Value(second)))
                                   : match(part, m_LogicalOr(m_Value(first), m_Value(second)));
    if (!isSecret(part))
      publicParts.push_back(part);
    else if (isJoined)
      work.append({second, first});
    else
      secretParts.push_back(part);
  }
  if (publicParts.empty() || secretParts.empty()) return false;

  IRBuilder<> builder(&branch);
  const auto joined = [&](ArrayRef<Value *> parts) {
    Value *all = parts.front();
    for (Value *part : drop_begin(parts))
      all = builder.CreateLogicalOp(needsAll ? Instruction::And : Instruction::Or, all, part);
    return builder.CreateFreeze(all);
  };
  Value *publicCondition = joined(publicParts);
  branch.setCondition(joined(secretParts));

  BasicBlock *first = branch.getParent();
  BasicBlock *second = first->splitBasicBlock(&branch);
  BasicBlock *decided = branch.getSuccessor(needsAll ? 1 : 0);
  for (PHINode &phi : decided->phis()) phi.addIncoming(phi.getIncomingValueForBlock(second), first);
  ReplaceInstWithInst(
      first->getTerminator(),
      BranchInst::Create(needsAll ? second : decided, needsAll ? decided : second, publicCondition));
  return true;
}

BothArms::BothArms(BranchInst &branch, const EffectAnalysis &effects) : branch_(branch) {
  const PostDominatorTree tree(*branch.getFunction());
  const DomTreeNode *meeting = tree.getNode(branch.getParent())->getIDom();
  meeting_ = meeting ? meeting->getBlock() : nullptr;
  if (!meeting_) {
    obstacle_ = "one of its arms ends the thread";
    return;
  }

  for (BasicBlock *target : successors(&branch)) blocks_.set_union(reachedFrom(target));
  if (blocks_.contains(branch.getParent())) {
    obstacle_ = "it decides when a loop ends";
    return;
  }

  for (BasicBlock *block : blocks_)
    for (Instruction &instruction : *block)
      if (const StringRef found = obstacleIn(instruction, effects); !found.empty()) {
        obstacle_ = "one of its arms has " + found.str();
        return;
      }
}

SetVector<BasicBlock *> BothArms::reachedFrom(BasicBlock *entry) const {
  SetVector<BasicBlock *> reached;
  if (entry != meeting_) reached.insert(entry);
  for (size_t next = 0; next < reached.size(); ++next)
    for (BasicBlock *target : successors(reached[next]))
      if (target != meeting_) reached.insert(target);
  return reached;
}

/// The copies are entered only at the first, and lead to where the arms meet.
SetVector<BasicBlock *> BothArms::copyOf(const SetVector<BasicBlock *> &blocks) {
  ValueToValueMapTy copies;
  SetVector<BasicBlock *> copied;
  for (BasicBlock *block : blocks) {
    BasicBlock *copy = CloneBasicBlock(block, copies, ".arm", block->getParent());
    copies[block] = copy;
    copied.insert(copy);
  }
  remapInstructionsInBlocks(copied.getArrayRef(), copies);

  for (const auto &[original, copy] : zip(blocks, copied)) {
    for (PHINode &phi : copy->phis())
      phi.removeIncomingValueIf([&](unsigned index) { return !copied.contains(phi.getIncomingBlock(index)); },
                                false);

    for (const BasicBlock *target : successors(copy)) {
      if (target != meeting_) continue;
      for (PHINode &phi : meeting_->phis()) {
        Value *value = phi.getIncomingValueForBlock(original);
        Value *copyOfValue = copies.lookup(value);
        phi.addIncoming(copyOfValue ? copyOfValue : value, copy);
      }
    }
  }
  return copied;
}

/// Gives the arm blocks of its own, with one way in and one way out, and makes its writes conditional.
BothArms::Arm BothArms::isolate(unsigned successor, Value *isTaken) {
  BasicBlock *from = branch_.getParent();
  BasicBlock *target = branch_.getSuccessor(successor);
  BasicBlock *entry = BasicBlock::Create(from->getContext(), "arm", from->getParent(), target);
  BranchInst::Create(target, entry)->setDebugLoc(branch_.getDebugLoc());
  target->replacePhiUsesWith(from, entry);
  branch_.setSuccessor(successor, entry);

  SetVector<BasicBlock *> blocks = reachedFrom(entry);
  const bool isShared = any_of(drop_begin(blocks), [&](BasicBlock *block) {
    return any_of(predecessors(block), [&](BasicBlock *other) { return !blocks.contains(other); });
  });
  if (isShared) {
    blocks = copyOf(blocks);
    branch_.setSuccessor(successor, blocks.front());
    DeleteDeadBlock(entry, nullptr, true);
  }

  const SmallVector<unsigned> ownKinds = ownMetadataKinds(from->getContext());
  for (BasicBlock *block : blocks)
    for (Instruction &instruction : make_early_inc_range(*block)) {
      // What the optimiser has concluded from the condition no longer holds.
      instruction.dropPoisonGeneratingAnnotations();
      instruction.dropUBImplyingAttrsAndUnknownMetadata(ownKinds);
      if (isa<AssumeInst>(instruction))
        instruction.eraseFromParent();
      else if (isWrite(instruction))
        makeConditional(instruction, isTaken);
    }

  SetVector<BasicBlock *> leaving;
  for (BasicBlock *block : predecessors(meeting_))
    if (blocks.contains(block)) leaving.insert(block);
  return {blocks.front(), SplitBlockPredecessors(meeting_, leaving.getArrayRef(), ".exit")};
}

void BothArms::run() {
  assert(obstacle_.empty());

  IRBuilder<> builder(&branch_);
  if (branch_.getSuccessor(0) == branch_.getSuccessor(1)) {
    branch_.setCondition(builder.getTrue());
    return;
  }

  Value *condition = builder.CreateFreeze(branch_.getCondition());
  const Arm first = isolate(0, condition);
  const Arm second = isolate(1, builder.CreateNot(condition));

  builder.SetInsertPoint(second.exit->getTerminator());
  builder.SetCurrentDebugLocation(branch_.getDebugLoc());
  for (PHINode &phi : meeting_->phis()) {
    Value *ifTaken = phi.removeIncomingValue(first.exit, false);
    Value *otherwise = phi.getIncomingValueForBlock(second.exit);
    if (!areSame(ifTaken, otherwise))
      phi.setIncomingValueForBlock(second.exit, builder.CreateSelect(condition, ifTaken, otherwise));
  }

  first.exit->getTerminator()->setSuccessor(0, second.entry);
  ReplaceInstWithInst(&branch_, BranchInst::Create(first.entry));
}

} // namespace parapet::passes
