// The calls that a kernel can make, with a frame for each, so that an analysis can tell two calls of one function apart.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/InstrTypes.h>

#include <deque>

namespace parapet::passes {

struct Frame {
  /// More than one, if the call is through a pointer. None, if the module does not define the function.
  llvm::ArrayRef<const Frame *> calledBy(const llvm::CallBase &call) const {
    const auto found = callees.find(&call);
    return found == callees.end() ? llvm::ArrayRef<const Frame *>() : found->second;
  }

  llvm::Function *function;
  const Frame *caller;                      ///< The first that was found to call it.
  const llvm::CallBase *onlyCall = nullptr; ///< Null if several calls share the frame.
  llvm::DenseMap<const llvm::CallBase *, llvm::SmallVector<const Frame *, 1>> callees;
};

/// A value in one frame. A constant is in none.
using Instance = std::pair<const Frame *, const llvm::Value *>;

inline Instance instanceOf(const Frame &frame, const llvm::Value *value) {
  return {llvm::isa<llvm::Instruction, llvm::Argument>(value) ? &frame : nullptr, value};
}

/// The kernel's frame comes first. A recursive call shares a frame, and so do all calls of a function once the frames
/// have more than `instructionBudget` instructions.
std::deque<Frame> buildCallTree(llvm::Function &kernel, size_t instructionBudget);

} // namespace parapet::passes
