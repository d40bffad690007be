// The analysis that states, for each access that a kernel can reach, what would prove it in bounds.
#pragma once

#include "abi/ranges.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>
#include <memory>

namespace parapet::passes {

struct ControlFlow;

class RangeAnalysis {
public:
  /// Only accesses with a number get claims.
  using SiteNumbers = llvm::DenseMap<const llvm::Instruction *, uint32_t>;

  RangeAnalysis();
  ~RangeAnalysis();
  /// Follows the kernel's calls. The functions must not change between runs.
  abi::KernelRanges run(llvm::Function &kernel, const SiteNumbers &sites);
  const ControlFlow &controlFlowOf(llvm::Function &function);

private:
  llvm::DenseMap<llvm::Function *, std::unique_ptr<ControlFlow>> flows_;
};

} // namespace parapet::passes
