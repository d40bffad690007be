// The analysis that traces each access to the kernel argument, variable or stack slot that it goes through.
#pragma once

#include "passes/bounds/accesses.h"
#include "passes/support/required_pass.h"

namespace parapet::passes {

struct TracedAccess {
  Access access;
  /// A kernel's Argument, a GlobalVariable or an AllocaInst; null if not just one.
  const llvm::Value *object;
};

/// The one object that a pointer is derived from, as in TracedAccess.
const llvm::Value *objectBehind(llvm::Use &pointer);

abi::OriginKind originKindOf(const llvm::Value *object);

/// The size of a variable, a stack slot or an argument that is passed by value. Nothing if only the launch or the linker
/// knows it, as for dynamic shared memory, whatever length that is declared with.
std::optional<uint64_t> fixedSizeOf(const llvm::Value &variable, const llvm::DataLayout &layout);

/// The name that the source gives a TracedAccess::object, or "" if the compiler has discarded it.
std::string sourceNameOf(const llvm::Value &object);

/// A function's accesses, in the order of its instructions.
class OriginAnalysis : public llvm::AnalysisInfoMixin<OriginAnalysis> {
public:
  using Result = std::vector<TracedAccess>;
  Result run(llvm::Function &function, llvm::FunctionAnalysisManager &);

private:
  friend llvm::AnalysisInfoMixin<OriginAnalysis>;
  static llvm::AnalysisKey Key;
};

struct OriginPrinterPass : RequiredPass<OriginPrinterPass> {
  llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
};

} // namespace parapet::passes
