#include "passes/support/allocations.h"

#include "passes/support/calls.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

StringRef foreignName(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  return callee && callee->isDeclaration() && !call.arg_empty() ? callee->getName() : "";
}

} // namespace

bool allocatesIndirectly(const CallBase &call) {
  return foreignName(call) == "posix_memalign" && call.arg_size() == 3;
}

bool allocates(const CallBase &call) {
  const StringRef name = foreignName(call);
  return allocatesIndirectly(call) ||
         (call.getType()->isPointerTy() &&
          (is_contained({"malloc", "calloc", "realloc", "aligned_alloc"}, name) ||
           name.starts_with("_Znwm") || name.starts_with("_Znam")));
}

bool frees(const CallBase &call) {
  const StringRef name = foreignName(call);
  return (name == "free" || name == "realloc" || name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv")) &&
         call.getArgOperand(0)->getType()->isPointerTy();
}

Use &sizeArgument(CallBase &allocation) {
  assert(allocates(allocation));

  const StringRef name = foreignName(allocation);
  const bool isFirst = name.starts_with("_Zn") || name == "calloc";
  return allocation.getArgOperandUse(isFirst ? 0 : allocation.arg_size() - 1);
}

bool copies(const CallBase &call) {
  return isa<MemTransferInst>(call) || (foreignName(call) == "cudaMemcpy" && call.arg_size() == 4);
}

void lengthen(CallBase &allocation, uint64_t bytes) {
  assert(isPowerOf2_64(bytes));

  IRBuilder<> builder(&allocation);
  Use &size = sizeArgument(allocation);
  Value *more = ConstantInt::get(size->getType(), bytes);
  if (foreignName(allocation) == "aligned_alloc") // Its size must stay a multiple of its alignment.
    more = builder.CreateBinaryIntrinsic(Intrinsic::umax, more, allocation.getArgOperand(0));
  size.set(builder.CreateBinaryIntrinsic(Intrinsic::uadd_sat, size, more));
}

void forgetSize(CallBase &call) {
  const StringRef name = foreignName(call);
  if (!name.starts_with("_ZdlPvm") && !name.starts_with("_ZdaPvm")) return;

  // The `m` in the mangled name is the size.
  SmallVector<Value *> arguments(call.args());
  arguments.erase(arguments.begin() + 1);
  IRBuilder<> builder(&call);
  callHook(builder, (name.take_front(6) + name.drop_front(7)).str(), arguments);

  if (auto *invoke = dyn_cast<InvokeInst>(&call))
    changeToCall(invoke)->eraseFromParent();
  else
    call.eraseFromParent();
}

void reportAllocation(CallBase &call, StringRef hook) {
  BasicBlock::iterator after = std::next(call.getIterator());
  if (auto *invoke = dyn_cast<InvokeInst>(&call)) {
    if (!invoke->getNormalDest()->getSinglePredecessor())
      SplitEdge(invoke->getParent(), invoke->getNormalDest());
    after = invoke->getNormalDest()->getFirstInsertionPt();
  }

  IRBuilder<> builder(after->getParent(), after);
  builder.SetCurrentDebugLocation(call.getDebugLoc());

  const auto widened = [&](Value *size) { return builder.CreateZExtOrTrunc(size, builder.getInt64Ty()); };
  Value *bytes = widened(sizeArgument(call));
  if (foreignName(call) == "calloc") bytes = builder.CreateMul(bytes, widened(call.getArgOperand(1)));

  Value *block = &call;
  if (allocatesIndirectly(call))
    block = builder.CreateSelect(builder.CreateIsNull(&call),
                                 builder.CreateLoad(builder.getPtrTy(), call.getArgOperand(0)),
                                 ConstantPointerNull::get(builder.getPtrTy()));

  callHook(builder, hook, {block, bytes});
}

void reportFree(CallBase &call, StringRef hook) {
  assert(frees(call));

  IRBuilder<> builder(&call);
  callHook(builder, hook, {call.getArgOperand(0)});
}

} // namespace parapet::passes
