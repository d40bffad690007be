#include "passes/bounds/stack_tags.h"

#include "passes/bounds/origins.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

using namespace llvm;

namespace parapet::passes {
namespace {

bool staysWithin(const Value &address, int64_t offset, int64_t size, const DataLayout &layout) {
  const auto fits = [&](uint64_t bytes) {
    return offset >= 0 && offset <= size && bytes <= uint64_t(size - offset);
  };

  return all_of(address.uses(), [&](const Use &use) {
    const User *user = use.getUser();
    if (isa<LoadInst>(user)) return fits(layout.getTypeStoreSize(user->getType()));
    if (const auto *store = dyn_cast<StoreInst>(user))
      return store->getValueOperand() != &address &&
             fits(layout.getTypeStoreSize(store->getValueOperand()->getType()));
    if (const auto *step = dyn_cast<GetElementPtrInst>(user)) {
      APInt distance(64, offset, true);
      return step->accumulateConstantOffset(layout, distance) &&
             staysWithin(*step, distance.getSExtValue(), size, layout);
    }
    if (const auto *bulk = dyn_cast<MemIntrinsic>(user))
      return isa<ConstantInt>(bulk->getLength()) &&
             fits(cast<ConstantInt>(bulk->getLength())->getZExtValue());

    const auto *call = dyn_cast<CallBase>(user);
    return call && (call->isLifetimeStartOrEnd() || call->getCalledOperand()->getName() == "vprintf" ||
                    (call->isArgOperand(&use) && call->isByValArgument(call->getArgOperandNo(&use))));
  });
}

/// The frame index whose bare address the instruction computes.
std::optional<int> slotTakenBy(const MachineInstr &instruction) {
  if (instruction.mayLoadOrStore() || instruction.getNumExplicitOperands() != 3) return std::nullopt;

  const MachineOperand &result = instruction.getOperand(0);
  const MachineOperand &slot = instruction.getOperand(1);
  const MachineOperand &offset = instruction.getOperand(2);
  if (!result.isReg() || !slot.isFI() || !offset.isImm() || offset.getImm() != 0) return std::nullopt;
  return slot.getIndex();
}

/// It must run after the back end has merged the slots of variables that are never live together, and has merged
/// the instructions that take their addresses.
class StackTagger final : public MachineFunctionPass {
public:
  StackTagger() : MachineFunctionPass(identifier) {}

  StringRef getPassName() const override { return "Parapet's tags for stack variables"; }
  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    const Function &source = function.getFunction();
    if (!source.getSubprogram() || !source.getParent()->getNamedGlobal(abi::boundsTableSymbol)) return false;

    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block)
        if (const std::optional<int> slot = slotTakenBy(instruction)) tag(instruction, *slot);
    return false;
  }

private:
  static void tag(MachineInstr &address, int slot) {
    MachineFunction &function = *address.getMF();
    LLVMContext &context = function.getFunction().getContext();
    const MachineFrameInfo &frame = function.getFrameInfo();
    const AllocaInst *variable = frame.getObjectAllocation(slot);

    const std::string name = std::string(abi::stackFilePrefix) + (variable ? sourceNameOf(*variable) : "");
    auto *scope = DILexicalBlockFile::get(context, function.getFunction().getSubprogram(),
                                          DIFile::get(context, name, ""), 0);
    const DebugLoc location = DILocation::get(context, frame.getObjectSize(slot), 0, scope);
    address.setDebugLoc(location);

    // A later pass joins the address with its conversion to the local space, and keeps the location of that.
    const TargetInstrInfo &target = *function.getSubtarget().getInstrInfo();
    for (MachineInstr &user : function.getRegInfo().use_nodbg_instructions(address.getOperand(0).getReg()))
      if (target.getName(user.getOpcode()).starts_with("cvta_to_local")) user.setDebugLoc(location);
  }

  static inline char identifier = 0;
};

} // namespace

bool needsCheck(const AllocaInst &slot) {
  const std::optional<TypeSize> size = slot.getAllocationSize(slot.getDataLayout());
  return !slot.isStaticAlloca() || !size || !staysWithin(slot, 0, int64_t(*size), slot.getDataLayout());
}

void tagStackVariablesInBackEnd() {
  static const RegisterTargetPassConfigCallback registration(
      [](TargetMachine &target, legacy::PassManagerBase &, TargetPassConfig *passes) {
        if (target.getTargetTriple().isNVPTX())
          passes->insertPass(&TwoAddressInstructionPassID, new StackTagger);
      });
}

} // namespace parapet::passes
