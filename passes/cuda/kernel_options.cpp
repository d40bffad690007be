#include "passes/cuda/kernel_options.h"

#include "passes/support/tables.h"

#include <llvm/Support/CommandLine.h>

using namespace llvm;

namespace parapet::passes {
namespace {

cl::opt<unsigned>
    mostRegisters("parapet-max-registers",
                  cl::desc("The limit for a kernel that has no limit or launch bounds of its own"));
cl::opt<bool> restrictParameters("parapet-restrict",
                                 cl::desc("No pointer parameter of a kernel has an alias"));
cl::opt<bool> localTemplateStubs("parapet-local-template-stubs",
                                 cl::desc("Each file launches its own instance of a kernel template"));
cl::opt<bool> protectedStubs("parapet-protected-stubs",
                             cl::desc("Each shared library launches its own kernel of a given name"));

void applyToKernel(Function &kernel) {
  const bool hasOwnLimit = kernel.hasFnAttribute("nvvm.maxnreg") || kernel.hasFnAttribute("nvvm.maxntid");
  if (mostRegisters != 0 && !hasOwnLimit) kernel.addFnAttr("nvvm.maxnreg", std::to_string(mostRegisters));

  for (Argument &parameter : kernel.args())
    if (restrictParameters && parameter.getType()->isPointerTy() && !parameter.hasByValAttr())
      parameter.addAttr(Attribute::NoAlias);
}

/// A launch names its kernel by the stub. If two files shared a stub, one would run the other's device code.
void applyToStub(Function &stub) {
  if (localTemplateStubs && stub.hasLinkOnceODRLinkage()) {
    stub.setComdat(nullptr);
    stub.setLinkage(GlobalValue::InternalLinkage);
  }

  // nvcc hides the stub. This keeps another library's from replacing it just as well, and other files can still link.
  if (protectedStubs && !stub.hasLocalLinkage() && stub.hasDefaultVisibility())
    stub.setVisibility(GlobalValue::ProtectedVisibility);
}

} // namespace

PreservedAnalyses KernelOptionsPass::run(Module &module, ModuleAnalysisManager &) {
  for (Function &function : module)
    if (isKernel(function)) applyToKernel(function);
  for (const RegisteredKernel &kernel : registeredKernels(module))
    if (!kernel.stub->isDeclaration()) applyToStub(*kernel.stub);
  return PreservedAnalyses::none();
}

} // namespace parapet::passes
