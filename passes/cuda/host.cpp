// The host's half of the compatibility with nvcc and with older CUDA.
#include "passes/cuda/compatibility.h"
#include "passes/cuda/function_annotations.h"
#include "passes/support/annotations.h"
#include "passes/support/calls.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace parapet::passes {
namespace {

SmallVector<CallInst *> callsTo(Module &module, StringRef prefix) {
  SmallVector<CallInst *> calls;
  for (Function &function : module)
    if (function.getName().starts_with(prefix))
      for (User *user : function.users())
        if (auto *call = dyn_cast<CallInst>(user)) calls.push_back(call);
  return calls;
}

GlobalVariable *createPointerVariable(Module &module, StringRef name) {
  auto *type = PointerType::getUnqual(module.getContext());
  return new GlobalVariable(module, type, false, GlobalValue::InternalLinkage, ConstantPointerNull::get(type),
                            name);
}

Function *createUnregisterFunction(GlobalVariable &handle) {
  IRBuilder<> builder(handle.getContext());
  Function *function =
      Function::Create(FunctionType::get(builder.getVoidTy(), false), GlobalValue::InternalLinkage,
                       "__parapet_module_dtor", handle.getParent());

  builder.SetInsertPoint(BasicBlock::Create(handle.getContext(), "", function));
  callByName(builder, "__cudaUnregisterFatBinary", builder.getVoidTy(),
             {builder.CreateLoad(builder.getPtrTy(), &handle)});
  builder.CreateRetVoid();
  return function;
}

/// Relocatable code calls a function that nvcc's device link would have written. Parapet's loader does the
/// linking, so the module registers itself like any other.
void registerUnlinked(CallInst &call) {
  IRBuilder<> builder(&call);

  Value *registerGlobals = call.getArgOperand(0);
  Value *fatBinary = call.getArgOperand(1);
  Value *handle = callByName(builder, "__cudaRegisterFatBinary", builder.getPtrTy(), {fatBinary});
  builder.CreateCall(cast<Function>(registerGlobals), {handle});
  callByName(builder, "__cudaRegisterFatBinaryEnd", builder.getVoidTy(), {handle});

  GlobalVariable *saved = createPointerVariable(*call.getModule(), "__parapet_module_handle");
  builder.CreateStore(handle, saved);
  callByName(builder, "atexit", builder.getInt32Ty(), {createUnregisterFunction(*saved)});

  // That link would have found it by a hash of its file's name, which two objects may share.
  for (GlobalAlias &alias : call.getModule()->aliases())
    if (alias.getName().starts_with("__fatbinwrap")) alias.setLinkage(GlobalValue::InternalLinkage);

  call.eraseFromParent();
}

/// On the device, a texture reference is a variable that holds a texture object.
void registerTextureAsVariable(CallInst &call) {
  IRBuilder<> builder(&call);
  // The module's handle, the host's variable, and its name twice.
  SmallVector<Value *> arguments(call.arg_begin(), call.arg_begin() + 4);
  Value *no = builder.getInt32(0);
  arguments.append({/*external*/ no, builder.getInt64(sizeof(uint64_t)), /*constant*/ no, /*global*/ no});

  callByName(builder, "__cudaRegisterVar", builder.getVoidTy(), arguments);
  call.eraseFromParent();
}

/// As with nvcc, the runtime fills in a managed variable's address when the module is initialised.
Function *createAddressFunction(GlobalVariable &address, GlobalVariable &handle) {
  IRBuilder<> builder(address.getContext());
  Function *function =
      Function::Create(FunctionType::get(builder.getPtrTy(), false), GlobalValue::InternalLinkage,
                       "__parapet_managed", address.getParent());
  auto *entry = BasicBlock::Create(address.getContext(), "", function);
  auto *initialize = BasicBlock::Create(address.getContext(), "", function);
  auto *ready = BasicBlock::Create(address.getContext(), "", function);

  builder.SetInsertPoint(entry);
  builder.CreateCondBr(builder.CreateIsNull(builder.CreateLoad(builder.getPtrTy(), &address)), initialize,
                       ready);

  builder.SetInsertPoint(initialize);
  callByName(builder, "__cudaInitModule", builder.getInt8Ty(),
             {builder.CreateLoad(builder.getPtrTy(), &handle)});
  builder.CreateBr(ready);

  builder.SetInsertPoint(ready);
  builder.CreateRet(builder.CreateLoad(builder.getPtrTy(), &address));
  return function;
}

/// Registers the variable of a __cudaRegisterVar call as managed, and sends the host's uses to the real one.
void registerManaged(CallInst &call) {
  IRBuilder<> builder(&call);
  auto *shadow = cast<GlobalVariable>(call.getArgOperand(1));
  GlobalVariable *address = createPointerVariable(*call.getModule(), "__parapet_managed_address");
  GlobalVariable *handle = createPointerVariable(*call.getModule(), "__parapet_module_handle");
  builder.CreateStore(call.getArgOperand(0), handle);

  SmallVector<Value *> arguments(call.args());
  arguments[1] = address;
  callByName(builder, "__cudaRegisterManagedVar", builder.getVoidTy(), arguments);
  call.eraseFromParent();

  Function *getAddress = createAddressFunction(*address, *handle);
  convertUsersOfConstantsToInstructions({shadow});

  // Once per function, so that the value is there for a phi too.
  DenseMap<Function *, Value *> addresses;
  for (Use &use : make_early_inc_range(shadow->uses())) {
    auto *user = dyn_cast<Instruction>(use.getUser());
    if (!user) continue;

    Value *&real = addresses[user->getFunction()];
    BasicBlock &entry = user->getFunction()->getEntryBlock();
    if (!real) real = IRBuilder<>(&entry, entry.getFirstNonPHIOrDbgOrAlloca()).CreateCall(getAddress);
    use.set(real);
  }

  // Another object's `extern` would find only the unused shadow, so let that fail to link.
  shadow->setComdat(nullptr);
  shadow->setLinkage(GlobalValue::InternalLinkage);
}

} // namespace

PreservedAnalyses CudaHostPass::run(Module &module, ModuleAnalysisManager &) {
  if (isDeviceModule(module)) return PreservedAnalyses::all();

  for (CallInst *call : callsTo(module, "__cudaRegisterLinkedBinary")) registerUnlinked(*call);
  for (CallInst *call : callsTo(module, "__cudaRegisterTexture")) registerTextureAsVariable(*call);

  const auto managed = annotatedVariables(module, managedAnnotation);
  for (CallInst *call : callsTo(module, "__cudaRegisterVar"))
    if (is_contained(managed, call->getArgOperand(1))) registerManaged(*call);

  applyFunctionAnnotations(module);
  return PreservedAnalyses::none();
}

} // namespace parapet::passes
