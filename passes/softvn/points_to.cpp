#include "passes/softvn/points_to.h"

#include "passes/support/allocations.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace parapet::passes::softvn {
namespace {

Objects only(unsigned object) {
  Objects objects;
  objects.set(object);
  return objects;
}

/// Whether its result may hold a pointer that an operand holds.
bool passesOn(const Instruction &instruction) {
  switch (instruction.getOpcode()) {
  case Instruction::Sub: return !isa<PtrToIntInst>(instruction.getOperand(1));
  case Instruction::Add:
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
  case Instruction::BitCast:
  case Instruction::AddrSpaceCast: return true;
  default:
    return isa<PHINode, SelectInst, FreezeInst, ExtractValueInst, InsertValueInst, ExtractElementInst,
               InsertElementInst, ShuffleVectorInst>(instruction);
  }
}

} // namespace

PointsTo::PointsTo(Module &module) : contents_{only(outside)} {
  findUnseenFunctions(module);

  for (GlobalVariable &global : module.globals()) objectFor(&global);
  for (GlobalVariable &global : module.globals()) {
    if (global.hasInitializer()) contents_[objectFor(&global)] |= of(global.getInitializer());
    if (!global.hasLocalLinkage())
      escape(of(&global), "other code can reach a variable that points to it", nullptr);
  }

  while (changed_) {
    changed_ = false;
    for (Function &function : module)
      for (Instruction &instruction : instructions(function)) visit(instruction);

    // What an escaped object points to escapes too, and other code may store anything in it.
    for (const auto &[object, obstacle] : std::map(escapes_)) {
      escape(Objects(contents_[object]), obstacle.why, obstacle.where);
      changed_ |= contents_[object].test_and_set(outside);
    }
  }
}

void PointsTo::findUnseenFunctions(Module &module) {
  std::vector<const Function *> work;
  for (const Function &function : module) {
    const bool startsUp = function.getSection() == ".text.startup" && function.arg_empty();
    if (!function.isDeclaration() && !startsUp &&
        (function.hasAddressTaken() || (!function.hasLocalLinkage() && function.getName() != "main")))
      work.push_back(&function);
    if (!function.hasLocalLinkage() || function.hasAddressTaken())
      for (const Argument &argument : function.args()) flow(&argument, only(outside));
  }

  while (!work.empty()) {
    const Function *function = work.back();
    work.pop_back();
    if (!unseen_.insert(function).second) continue;

    for (const Instruction &instruction : instructions(*function))
      if (const auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction())
        work.push_back(call->getCalledFunction());
  }
}

unsigned PointsTo::objectFor(const Value *maker) {
  const auto [entry, added] = objects_.try_emplace(maker, contents_.size());
  if (added) contents_.emplace_back();
  return entry->second;
}

Objects PointsTo::of(const Value *value) const {
  if (isa<GlobalVariable>(value)) return only(objects_.lookup(value));
  if (!isa<Constant>(value) || isa<Function>(value)) return targets_.lookup(value);

  Objects objects;
  for (const Value *part : cast<Constant>(value)->operands()) objects |= of(part);
  return objects;
}

void PointsTo::merge(Objects &into, const Objects &more) {
  const bool grew = into |= more;
  changed_ |= grew;
}

void PointsTo::flow(const Value *to, const Objects &objects) {
  if (!objects.empty()) merge(targets_[to], objects);
}

Objects PointsTo::load(const Objects &from) const {
  Objects objects;
  for (const unsigned object : from) objects |= contents_[object];
  return objects;
}

void PointsTo::store(const Objects &into, const Objects &objects, const Instruction *where) {
  for (const unsigned object : into)
    if (object == outside)
      escape(objects, "its address is stored where other code can reach it", where);
    else
      merge(contents_[object], objects);
}

void PointsTo::escape(const Objects &objects, const Twine &why, const Instruction *where) {
  for (const unsigned object : objects)
    if (object != outside && !escapes_.contains(object)) {
      escapes_[object] = {why.str(), where};
      changed_ = true;
    }
}

void PointsTo::visit(Instruction &instruction) {
  if (auto *call = dyn_cast<CallBase>(&instruction))
    visitCall(*call);
  else if (isa<AllocaInst>(instruction))
    flow(&instruction, only(objectFor(&instruction)));
  else if (isa<GetElementPtrInst>(instruction))
    flow(&instruction, of(instruction.getOperand(0)));
  else if (isa<LoadInst>(instruction))
    flow(&instruction, load(of(instruction.getOperand(0))));
  else if (isa<StoreInst>(instruction))
    store(of(instruction.getOperand(1)), of(instruction.getOperand(0)), &instruction);
  else
    visitOperands(instruction);
}

void PointsTo::visitOperands(Instruction &instruction) {
  if (isa<IntToPtrInst, LandingPadInst, VAArgInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    flow(&instruction, only(outside));

  const Function *function = instruction.getFunction();
  for (const Value *operand : instruction.operands()) {
    if (passesOn(instruction)) flow(&instruction, of(operand));
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
      escape(of(operand), "an atomic operation uses it", &instruction);
    if (!isa<ReturnInst>(instruction)) continue;

    merge(returned_[function], of(operand));
    if (runsUnseen(*function))
      escape(of(operand), "it is returned to code that the pass cannot see", &instruction);
  }
}

void PointsTo::visitCall(CallBase &call) {
  const Function *callee = call.getCalledFunction();
  const StringRef name = callee ? callee->getName() : "";

  if (allocates(call) && name != "realloc") {
    const unsigned object = objectFor(&call);
    allocations_[object] = &call;
    if (allocatesIndirectly(call))
      store(of(call.getArgOperand(0)), only(object), &call);
    else
      flow(&call, only(object));
    return;
  }

  if ((frees(call) && name != "realloc") || isa<MemSetInst>(call)) return;
  if (copies(call)) {
    store(of(call.getArgOperand(0)), load(of(call.getArgOperand(1))), &call);
    return;
  }

  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
      intrinsic && (intrinsic->isAssumeLikeIntrinsic() || call.doesNotAccessMemory())) {
    for (const Value *argument : call.args()) flow(&call, of(argument));
    return;
  }

  const bool seen = callee && !callee->isDeclaration() && !callee->isInterposable();
  for (const Use &argument : call.args()) {
    const unsigned index = argument.getOperandNo();
    if (seen && index < callee->arg_size()) {
      flow(callee->getArg(index), of(argument));
      if (!call.isByValArgument(index)) continue;
    }

    // A size that was stored beside a pointer looks like one here, so integers pass for harmless.
    if (!argument->getType()->isIntegerTy() || !callee)
      escape(of(argument),
             callee ? "it is passed to " + demangle(name) + ", which the pass cannot follow"
                    : "it is passed to an indirect call",
             &call);
  }

  flow(&call, seen ? returned_.lookup(callee) : only(outside));
}

} // namespace parapet::passes::softvn
