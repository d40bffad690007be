// The host's half of the software checks.
#include "abi/fat_binary.h"
#include "abi/soft_checks.h"
#include "abi/soft_table.h"
#include "passes/bounds/soft_checks.h"
#include "passes/support/calls.h"
#include "passes/support/source_lines.h"
#include "passes/support/tables.h"

#include <llvm/IR/DiagnosticInfo.h>

using namespace llvm;

namespace parapet::passes {
namespace {

/// These can launch a kernel as it was written, since they have no stand-in.
constexpr StringLiteral uncheckedLaunchers[] = {
    "cudaGetKernel",          "cudaGetFuncBySymbol",        "cudaGraphAddNode",
    "cudaGraphNodeSetParams", "cudaGraphExecNodeSetParams", "cuLaunchKernel",
    "cuLaunchKernelEx",       "cuLaunchCooperativeKernel",  "cuGraphAddKernelNode"};

Constant *privateConstant(Module &module, Constant *value) {
  return new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value,
                            "__parapet_soft");
}

/// Returns the handle by which the host launches the copy.
Constant *registerCopy(const RegisteredKernel &kernel, StringRef suffix) {
  Module &module = *kernel.stub->getParent();
  Constant *name = privateConstant(
      module, ConstantDataArray::getString(module.getContext(), (kernel.name + suffix).str()));

  Instruction *call = kernel.registration->clone();
  call->insertBefore(kernel.registration->getIterator());
  // These are the stub and the kernel's name, twice. A copy has no stub, so its name's address serves as one.
  for (const unsigned operand : {1, 2, 3}) call->setOperand(operand, name);
  return name;
}

void registerCopies(const RegisteredKernel &kernel, const abi::SoftLaunch &launch, unsigned architecture) {
  Module &module = *kernel.stub->getParent();
  IRBuilder<> builder(kernel.registration->getNextNode());

  const std::vector<uint8_t> table = abi::encodeSoftTable({.launches = {launch}});
  Constant *description = ConstantStruct::getAnon(
      {kernel.stub, registerCopy(kernel, abi::softAllSuffix), registerCopy(kernel, abi::softRestSuffix),
       privateConstant(module, ConstantDataArray::get(module.getContext(), table)),
       builder.getInt64(table.size()), builder.getInt64(architecture)});

  callHook(builder, abi::softRegisterFunction, {privateConstant(module, description)});
}

void registerAllCopies(Module &module) {
  const EmbeddedPtx ptx(module);
  const std::vector<RegisteredKernel> kernels = registeredKernels(module);
  for (const auto &[index, text] : enumerate(ptx.modules())) {
    const unsigned architecture = ptx.modules().size() == 1 ? 0 : abi::architectureOf(text);
    for (const std::vector<uint8_t> &bytes : ptx.tables(abi::softTableSymbol, index)) {
      const abi::SoftTable table = abi::decodeSoftTable(bytes);
      for (const RegisteredKernel &kernel : kernels)
        if (const abi::SoftLaunch *launch = table.launchOf(kernel.name))
          registerCopies(kernel, *launch, architecture);
    }
  }
}

/// Through a function of the same type, since the program may keep the call's address.
void redirect(Function &call, StringRef standIn) {
  Function *forwarder = Function::Create(call.getFunctionType(), GlobalValue::InternalLinkage,
                                         call.getName() + ".soft", call.getParent());
  forwarder->addFnAttr(Attribute::AlwaysInline);
  call.replaceAllUsesWith(forwarder);

  IRBuilder<> builder(BasicBlock::Create(call.getContext(), "", forwarder));
  SmallVector<Value *> arguments(make_pointer_range(forwarder->args()));
  arguments.push_back(&call);
  builder.CreateRet(callByName(builder, standIn, call.getReturnType(), arguments));
}

void warnOfCalls(const Function &launcher, StringRef name) {
  const std::string text = "bounds-soft leaves a kernel unchecked if it is launched through " + name.str();
  for (const User *user : launcher.users())
    if (const auto *call = dyn_cast<CallBase>(user))
      if (const DILocation *location = userLocation(*call); location && !isSystemCode(*location->getScope()))
        call->getContext().diagnose(
            DiagnosticInfoUnsupported(*call->getFunction(), text, DebugLoc(location), DS_Warning));
}

} // namespace

PreservedAnalyses SoftLaunchesPass::run(Module &module, ModuleAnalysisManager &) {
  if (isDeviceModule(module)) return PreservedAnalyses::all();
  registerAllCopies(module);

  for (Function *function : to_vector(make_pointer_range(module))) {
    if (!function->isDeclaration()) continue;

    // The suffixes are those of a per-thread default stream, and of a call's second version.
    StringRef name = function->getName();
    name.consume_back("_ptsz");
    const auto *found = std::ranges::find(abi::softStandIns, std::string_view(name), &abi::SoftStandIn::call);
    if (found != std::end(abi::softStandIns)) redirect(*function, found->standIn);

    name.consume_back("_v2");
    if (is_contained(uncheckedLaunchers, name)) warnOfCalls(*function, name);
  }
  return PreservedAnalyses::none();
}

} // namespace parapet::passes
