#include "passes/secrets/soft_choices.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <deque>

using namespace llvm;

namespace parapet::passes {
namespace {

/// `steps` lead from the access to the choice.
void separateAtSelect(Instruction &access, SelectInst &choice, ArrayRef<Instruction *> steps) {
  Instruction *ifTrue = nullptr, *ifFalse = nullptr;
  SplitBlockAndInsertIfThenElse(choice.getCondition(), access.getIterator(), &ifTrue, &ifFalse);
  PHINode *result =
      isa<LoadInst>(access) ? PHINode::Create(access.getType(), 2, "", access.getIterator()) : nullptr;

  for (const auto &[end, pointer] :
       {std::pair(ifTrue, choice.getTrueValue()), std::pair(ifFalse, choice.getFalseValue())}) {
    Value *original = &choice;
    Value *replacement = pointer;
    for (Instruction *step : reverse(steps)) {
      Instruction *copy = step->clone();
      copy->replaceUsesOfWith(original, replacement);
      copy->insertBefore(end->getIterator());
      original = step;
      replacement = copy;
    }
    if (result) result->addIncoming(replacement, end->getParent());
  }

  if (result) access.replaceAllUsesWith(result);
  access.eraseFromParent();
}

/// Each way into the block gets its own copy of that, as far as the access.
bool separateAtPhi(Instruction &access, PHINode &choice) {
  BasicBlock &head = *access.getParent();
  const auto mustMeet = [](const Instruction &each) {
    return isa<CallBase>(each) && cast<CallBase>(each).isConvergent();
  };
  if (choice.getParent() != &head || any_of(make_range(head.begin(), access.getIterator()), mustMeet))
    return false;

  BasicBlock *tail = head.splitBasicBlock(access.getNextNode());
  std::deque<std::pair<BasicBlock *, ValueToValueMapTy>> copies;
  for (BasicBlock *before : SetVector<BasicBlock *>(pred_begin(&head), pred_end(&head))) {
    auto &[copy, values] = copies.emplace_back();
    copy = CloneBasicBlock(&head, values, ".choice", head.getParent());
    remapInstructionsInBlocks({copy}, values);
    for (PHINode &phi : head.phis()) {
      auto *own = cast<PHINode>(values[&phi]);
      for (unsigned i = 0; i < phi.getNumIncomingValues(); ++i)
        own->setIncomingValue(i, phi.getIncomingValue(i));
      own->removeIncomingValueIf([&](unsigned i) { return own->getIncomingBlock(i) != before; }, false);
    }
    before->getTerminator()->replaceSuccessorWith(&head, copy);
  }

  for (Instruction &instruction : head) {
    if (!instruction.isUsedOutsideOfBlock(&head)) continue;

    PHINode *joined = PHINode::Create(instruction.getType(), copies.size(), "", tail->begin());
    instruction.replaceUsesOutsideBlock(joined, &head);
    for (auto &[copy, values] : copies) joined->addIncoming(values[&instruction], copy);
  }

  head.dropAllReferences();
  head.eraseFromParent();
  for (auto &[copy, values] : copies)
    if (copy->getSinglePredecessor()) FoldSingleEntryPHINodes(copy);
  return true;
}

} // namespace

bool separateChoices(Instruction &access) {
  while (MergeBlockIntoPredecessor(access.getParent())) continue;

  SmallSetVector<Instruction *, 8> steps;
  steps.insert(&access);
  Value *pointer = getLoadStorePointerOperand(&access);
  while (isa<GetElementPtrInst, AddrSpaceCastInst>(pointer) && steps.insert(cast<Instruction>(pointer)))
    pointer = cast<Instruction>(pointer)->getOperand(0);

  if (auto *choice = dyn_cast<SelectInst>(pointer)) {
    separateAtSelect(access, *choice, steps.getArrayRef());
    return true;
  }
  auto *choice = dyn_cast<PHINode>(pointer);
  return choice && separateAtPhi(access, *choice);
}

} // namespace parapet::passes
