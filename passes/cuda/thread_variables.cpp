#include "passes/cuda/thread_variables.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/ReplaceConstant.h>

#include <array>

using namespace llvm;

namespace parapet::passes {
namespace {

constexpr unsigned axisCount = 3;
constexpr unsigned axisBytes = 4;
using Registers = std::array<Intrinsic::ID, axisCount>;

constexpr std::pair<StringLiteral, Registers> threadVariables[] = {
    {"threadIdx",
     {Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y,
      Intrinsic::nvvm_read_ptx_sreg_tid_z}},
    {"blockIdx",
     {Intrinsic::nvvm_read_ptx_sreg_ctaid_x, Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
      Intrinsic::nvvm_read_ptx_sreg_ctaid_z}},
    {"blockDim",
     {Intrinsic::nvvm_read_ptx_sreg_ntid_x, Intrinsic::nvvm_read_ptx_sreg_ntid_y,
      Intrinsic::nvvm_read_ptx_sreg_ntid_z}},
    {"gridDim",
     {Intrinsic::nvvm_read_ptx_sreg_nctaid_x, Intrinsic::nvvm_read_ptx_sreg_nctaid_y,
      Intrinsic::nvvm_read_ptx_sreg_nctaid_z}},
};

void replaceLoads(Function &function, const GlobalVariable &variable, const Registers &registers) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load || !load->getType()->isIntegerTy(8 * axisBytes) || !isa<Constant>(load->getPointerOperand()))
      continue;

    APInt offset(64, 0);
    const Value *base = load->getPointerOperand()->stripAndAccumulateInBoundsConstantOffsets(
        function.getDataLayout(), offset);
    if (base != &variable || offset.urem(axisBytes) != 0 || offset.uge(uint64_t{axisCount} * axisBytes))
      continue;

    load->replaceAllUsesWith(
        IRBuilder<>(load).CreateIntrinsic(registers[offset.getZExtValue() / axisBytes], {}));
    load->eraseFromParent();
  }
}

Value *createCopy(Function &function, const GlobalVariable &variable, const Registers &registers) {
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  Type *type = ArrayType::get(builder.getInt32Ty(), axisCount);
  Value *copy = builder.CreateAlloca(type, nullptr, variable.getName());

  for (const auto [axis, special] : enumerate(registers))
    builder.CreateStore(builder.CreateIntrinsic(special, {}),
                        builder.CreateConstInBoundsGEP2_64(type, copy, 0, axis));
  return copy;
}

/// A copy ends with its function. This sees the plain ways in which a reference to it would not.
bool outlivesFunction(const Use &address) {
  const User *user = address.getUser();
  if (isa<GetElementPtrInst>(user)) return any_of(user->uses(), outlivesFunction);
  const auto *store = dyn_cast<StoreInst>(user);
  return isa<ReturnInst>(user) || (store && store->getValueOperand() == address.get() &&
                                   !isa<AllocaInst>(store->getPointerOperand()->stripInBoundsOffsets()));
}

void replaceAddresses(GlobalVariable &variable, const Registers &registers) {
  Constant *address = ConstantExpr::getPointerCast(&variable, PointerType::getUnqual(variable.getContext()));
  convertUsersOfConstantsToInstructions({address});

  DenseMap<Function *, Value *> copies;
  for (Use &use : make_early_inc_range(address->uses())) {
    auto *user = dyn_cast<Instruction>(use.getUser());
    if (!user) continue;

    Function &function = *user->getFunction();
    if (outlivesFunction(use))
      function.getContext().diagnose(DiagnosticInfoUnsupported(
          function, "a reference to " + variable.getName() + " may not outlive its function",
          user->getDebugLoc()));

    Value *&copy = copies[&function];
    if (!copy) copy = createCopy(function, variable, registers);
    use.set(copy);
  }
}

} // namespace

void lowerThreadVariables(Module &module) {
  for (const auto &[name, registers] : threadVariables) {
    GlobalVariable *variable = module.getNamedGlobal(name);
    if (!variable || !variable->isDeclaration()) continue;

    for (Function &function : module) replaceLoads(function, *variable, registers);
    replaceAddresses(*variable, registers);

    variable->removeDeadConstantUsers();
    if (variable->use_empty()) variable->eraseFromParent();
  }
}

} // namespace parapet::passes
