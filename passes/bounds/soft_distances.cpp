#include "passes/bounds/soft_distances.h"

#include "passes/bounds/soft_memory.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace parapet::passes {
namespace {

SmallVector<const Value *, 4> objectsOf(const Value *pointer) {
  SmallVector<const Value *, 4> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  return objects;
}

/// Two pointers for which this is the same point into the same object.
const Value *rootOf(const Value *pointer) {
  const auto objects = objectsOf(pointer);
  return objects.size() == 1 ? objects[0] : getUnderlyingObject(pointer, 0);
}

bool isNamedObject(const Value *object) { return isa<Argument, GlobalVariable, AllocaInst>(object); }

/// A comparison, a remainder and a small mask leave too little of an address to reach another object with.
bool dropsAddresses(Instruction &instruction) {
  const APInt *mask = nullptr;
  if (match(&instruction, m_And(m_Value(), m_APInt(mask)))) return mask->ule(UINT16_MAX);
  return isa<CmpInst>(instruction) || instruction.getOpcode() == Instruction::URem ||
         instruction.getOpcode() == Instruction::SRem;
}

/// A pointer that is kept as the number of bytes from its own place. Any code may have written it.
bool isSelfRelative(GEPOperator &step) {
  auto *offset = step.getNumIndices() == 1 ? dyn_cast<LoadInst>(step.getOperand(1)) : nullptr;
  return offset && offset->getType()->isIntegerTy(8 * pointerBytes) &&
         step.getSourceElementType()->isIntegerTy(8) &&
         offset->getPointerOperand()->stripPointerCasts() == step.getPointerOperand()->stripPointerCasts();
}

} // namespace

bool ObjectDistances::Sources::add(const Sources &other) {
  if (several || !other.object) return false;
  if (object == other.object && !other.several) return false;

  several = other.several || object != nullptr;
  object = other.object;
  return true;
}

ObjectDistances::ObjectDistances(Function &kernel) {
  for (bool changed = true; changed;) {
    changed = false;
    for (Instruction &instruction : instructions(kernel)) changed |= follow(instruction);
  }
}

bool ObjectDistances::mayBeDistance(const Value *integer) const { return sourcesOf(integer).several; }

bool ObjectDistances::mayLeaveObject(Value *value) const {
  auto *step = dyn_cast<GEPOperator>(value);

  if (!step) return false;
  return isSelfRelative(*step) ||
         any_of(step->indices(), [&](Value *index) { return mayBeDistance(index) || isLoneAddress(index); });
}

/// Half of a distance, whose other half is a step of its own or an integer that the kernel is given.
bool ObjectDistances::isLoneAddress(Value *index) const {
  Value *minuend = nullptr;
  return isa<PtrToIntOperator>(index) ||
         (match(index, m_Sub(m_Value(minuend), m_PtrToInt(m_Value()))) && !sourcesOf(minuend).object);
}

ObjectDistances::Sources ObjectDistances::sourcesOf(const Value *integer) const {
  if (integer->getType()->isPointerTy()) return {};
  if (const auto *address = dyn_cast<PtrToIntOperator>(integer))
    return {rootOf(address->getPointerOperand())};

  Sources sum = sources_.lookup(integer);
  if (const auto *constant = dyn_cast<ConstantExpr>(integer))
    for (const Value *operand : constant->operand_values()) sum.add(sourcesOf(operand));
  return sum;
}

/// Passes on what is known of an instruction's operands. True if anything is learnt.
bool ObjectDistances::follow(Instruction &instruction) {
  if (const auto *copy = dyn_cast<MemTransferInst>(&instruction))
    return mayHoldDistance(copy->getRawSource()) && addDistanceAt(copy->getRawDest());
  if (dropsAddresses(instruction)) return false;

  Sources sum;
  for (const Value *operand : instruction.operand_values()) sum.add(sourcesOf(operand));

  bool changed = false;
  const bool isUpdate = isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction);
  const Value *address = isUpdate ? instruction.getOperand(0) : getLoadStorePointerOperand(&instruction);
  if (address) {
    if (sum.several) changed = addDistanceAt(address);

    if (mayHoldDistance(address)) sum = {address, true};
  }

  const Type *type = instruction.getType();
  if (sum.object && (type->isIntOrIntVectorTy() || type->isAggregateType()))
    changed |= sources_[&instruction].add(sum);
  return changed;
}

bool ObjectDistances::addDistanceAt(const Value *address) {
  const size_t before = holders_.size();
  holders_.insert_range(objectsOf(address));
  return holders_.size() != before;
}

bool ObjectDistances::mayHoldDistance(const Value *address) const {
  if (holders_.empty()) return false;
  if (!all_of(holders_, isNamedObject)) return true;
  return any_of(objectsOf(address),
                [&](const Value *object) { return !isNamedObject(object) || holders_.contains(object); });
}

} // namespace parapet::passes
