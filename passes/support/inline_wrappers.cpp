#include "passes/support/inline_wrappers.h"

#include "passes/support/source_lines.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/Path.h>

using namespace llvm;

namespace parapet::passes {
namespace {

bool takesPointer(const Function &function) {
  return any_of(function.args(), [](const Argument &argument) { return argument.getType()->isPointerTy(); });
}

/// The functions for textures and surfaces reach memory by handles. They have headers of their own.
bool reachesImages(const Function &function) {
  const StringRef header = sys::path::filename(function.getSubprogram()->getFilename());
  return header.contains("texture") || header.contains("surface");
}

/// Code linked in from libclc has no lines at all, and takes its caller's when it is inlined.
bool isLibraryAccessor(const Function &function) {
  return !function.getSubprogram() && !function.getParent()->debug_compile_units().empty() &&
         function.hasLocalLinkage() && !function.hasFnAttribute(Attribute::NoInline) &&
         takesPointer(function);
}

/// Decides callees first, so that a function's size includes what will be inlined into it.
class WrapperInliner {
public:
  /// The instructions that inlining `function` adds to a caller, or 0 if it is to stay a call.
  unsigned visit(Function &function) {
    if (auto [known, isNew] = sizes_.try_emplace(&function, 0); !isNew) return known->second;
    if (!isCandidate(function)) return 0;

    unsigned size = function.getInstructionCount();
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction())
        size += visit(*call->getCalledFunction());
    if (size > sizeLimit) return 0;

    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
    function.addFnAttr(Attribute::AlwaysInline);
    sizes_[&function] = size;
    return size;
  }

private:
  static constexpr unsigned sizeLimit = 150;

  static bool isCandidate(const Function &function) {
    return function.hasOptNone() && !isKernel(function) && function.getSubprogram() &&
           isSystemCode(*function.getSubprogram()) && (takesPointer(function) || reachesImages(function));
  }

  DenseMap<const Function *, unsigned> sizes_;
};

} // namespace

PreservedAnalyses InlineWrappersPass::run(Module &module, ModuleAnalysisManager &) {
  if (!isDeviceModule(module)) return PreservedAnalyses::all();

  WrapperInliner inliner;
  for (Function &function : module) {
    inliner.visit(function);
    if (isLibraryAccessor(function)) function.addFnAttr(Attribute::AlwaysInline);
  }
  return PreservedAnalyses::none();
}

} // namespace parapet::passes
