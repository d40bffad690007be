#include "passes/secrets/call_tree.h"

#include "passes/support/required_pass.h"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace parapet::passes {
namespace {

SmallVector<Function *, 1> possibleCallees(CallBase &call) {
  if (auto *callee = dyn_cast<Function>(call.getCalledOperand()->stripPointerCastsAndAliases())) {
    if (callee->isDeclaration()) return {};
    return {callee};
  }
  if (call.isInlineAsm()) return {};

  SmallVector<Function *, 1> callees;
  for (Function &each : *call.getModule())
    if (!each.isDeclaration() && !isKernel(each) && each.getFunctionType() == call.getFunctionType() &&
        each.hasAddressTaken())
      callees.push_back(&each);
  return callees;
}

const Frame *runningFrameOf(const Function &function, const Frame *innermost) {
  while (innermost && innermost->function != &function) innermost = innermost->caller;
  return innermost;
}

} // namespace

std::deque<Frame> buildCallTree(Function &kernel, size_t instructionBudget) {
  std::deque<Frame> frames;
  frames.emplace_back(&kernel, nullptr);
  DenseMap<const Function *, const Frame *> shared;
  SmallPtrSet<const Frame *, 4> recursive;
  size_t spent = 0;

  const auto frameFor = [&](Function &callee, const Frame &caller, const CallBase &call) -> const Frame * {
    if (const Frame *running = runningFrameOf(callee, &caller)) {
      recursive.insert(running);
      return running;
    }
    if (spent < instructionBudget) {
      spent += callee.getInstructionCount();
      return &frames.emplace_back(&callee, &caller, &call);
    }

    const Frame *&frame = shared[&callee];
    if (!frame) frame = &frames.emplace_back(&callee, &caller);
    return frame;
  };

  for (size_t next = 0; next < frames.size(); ++next) { // NOLINT(modernize-loop-convert): it grows.
    Frame &frame = frames[next];
    for (Instruction &instruction : instructions(*frame.function))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        for (Function *callee : possibleCallees(*call))
          frame.callees[call].push_back(frameFor(*callee, frame, *call));
  }

  for (Frame &frame : frames)
    if (recursive.contains(&frame)) frame.onlyCall = nullptr;
  return frames;
}

} // namespace parapet::passes
