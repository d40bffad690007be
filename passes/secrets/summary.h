// Gathers what the driver must know of a kernel's secrets.
#pragma once

#include "passes/secrets/taint.h"

namespace parapet::passes {

/// Sites have no numbers yet, so `numberOf` gives an instruction one that stands in for that.
abi::KernelSecrets summarise(TaintAnalysis &taint, llvm::FunctionAnalysisManager &analyses,
                             llvm::function_ref<uint32_t(llvm::Instruction &)> numberOf);

} // namespace parapet::passes
