#include "passes/bounds/soft_bounds.h"

#include "passes/bounds/origins.h"
#include "passes/bounds/soft_memory.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Operator.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

/// The first place at which a value is available.
BasicBlock::iterator firstPlaceAfter(Value *value, Function &kernel) {
  auto *instruction = dyn_cast<Instruction>(value);
  return instruction ? *instruction->getInsertionPointAfterDef() : kernel.getEntryBlock().begin();
}

Value *emitSizeOf(Value *object, IRBuilder<> &builder) {
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  Type *word = builder.getInt64Ty();
  if (auto *allocation = dyn_cast<CallInst>(object)) return allocation->getArgOperand(0);
  if (auto *slot = dyn_cast<AllocaInst>(object))
    return builder.CreateMul(builder.CreateZExt(slot->getArraySize(), word),
                             builder.getInt64(layout.getTypeAllocSize(slot->getAllocatedType())));
  if (const std::optional<uint64_t> size = fixedSizeOf(*object, layout)) return builder.getInt64(*size);

  CallInst *dynamicShared = builder.CreateCall(InlineAsm::get(
      FunctionType::get(builder.getInt32Ty(), false), "mov.u32 $0, %dynamic_smem_size;", "=r", false));
  dynamicShared->setDoesNotAccessMemory();
  dynamicShared->setDoesNotThrow();
  return builder.CreateZExt(dynamicShared, word);
}

} // namespace

Value *genericAddressOf(Value *pointer, IRBuilder<> &builder) {
  return builder.CreatePtrToInt(builder.CreateAddrSpaceCast(pointer, builder.getPtrTy()),
                                builder.getInt64Ty());
}

Position SoftBounds::positionOf(Value *pointer, IRBuilder<> &builder) {
  // Taking a by-value argument's address as a number would make the back end copy it.
  Value *base = BaseAndOffset(pointer, kernel_.getDataLayout()).base;
  const SoftOrigin &origin = origins_.originOf(pointer);
  if (origin.object == base && !origin.varies && origins_.derivationOf(base).kind == Derivation::Variable)
    return {offsetFromBase(pointer), emitSizeOf(base, builder)};

  const Bounds bounds = boundsOf(pointer);
  while (!incomplete_.empty()) complete(*incomplete_.pop_back_val());
  return {builder.CreateSub(genericAddressOf(pointer, builder), bounds.start), bounds.size};
}

SoftBounds::Bounds SoftBounds::boundsOf(Value *value) {
  const SoftOrigin &origin = origins_.originOf(value);
  if (origin.object && !origin.varies) value = origin.object;
  while (origins_.derivationOf(value).kind == Derivation::Forwarded)
    value = origins_.derivationOf(value).sources[0];

  if (const auto known = bounds_.find(value); known != bounds_.end()) return known->second;
  const Bounds made = make(value);
  bounds_[value] = made;
  return made;
}

SoftBounds::Bounds SoftBounds::make(Value *value) {
  const Derivation &derivation = origins_.derivationOf(value);
  Type *word = Type::getInt64Ty(kernel_.getContext());
  Constant *zero = Constant::getNullValue(word);

  switch (derivation.kind) {
  case Derivation::Null: return {zero, zero};
  case Derivation::Passed: {
    const std::vector<abi::ArgumentPlace> &passed = origins_.passed();

    // A start and a size for each passed pointer end the kernel's arguments.
    assert(is_contained(passed, derivation.place));
    const size_t start = kernel_.arg_size() - 2 * (passed.end() - find(passed, derivation.place));
    return {kernel_.getArg(start), kernel_.getArg(start + 1)};
  }
  case Derivation::Variable:
  case Derivation::Allocated: return ofObject(value);
  case Derivation::Chosen: return ofChoice(*cast<Instruction>(value));
  case Derivation::Reloaded: return ofReloaded(*cast<LoadInst>(value));
  default: return {zero, Constant::getAllOnesValue(word)};
  }
}

SoftBounds::Bounds SoftBounds::ofObject(Value *object) {
  IRBuilder<> builder(&*firstPlaceAfter(object, kernel_));
  return {genericAddressOf(object, builder), emitSizeOf(object, builder)};
}

SoftBounds::Bounds SoftBounds::ofChoice(Instruction &choice) {
  IRBuilder<> builder(&choice);
  if (auto *select = dyn_cast<SelectInst>(&choice)) {
    const Bounds first = boundsOf(select->getTrueValue());
    const Bounds second = boundsOf(select->getFalseValue());
    return {builder.CreateSelect(select->getCondition(), first.start, second.start, "start"),
            builder.CreateSelect(select->getCondition(), first.size, second.size, "size")};
  }

  incomplete_.push_back(&choice);
  return {builder.CreatePHI(builder.getInt64Ty(), choice.getNumOperands(), "start"),
          builder.CreatePHI(builder.getInt64Ty(), choice.getNumOperands(), "size")};
}

/// The shadows are read after the slot and written after it, and so are covered by the check of that access.
SoftBounds::Bounds SoftBounds::ofReloaded(LoadInst &load) {
  for (StoreInst *store : origins_.derivationOf(&load).stores)
    if (mirrored_.insert(store).second) incomplete_.push_back(store);

  IRBuilder<> builder(load.getNextNode());
  const auto [start, size] = shadowOf(load.getPointerOperand(), builder);
  return {builder.CreateAlignedLoad(builder.getInt64Ty(), start, load.getAlign(), "start"),
          builder.CreateAlignedLoad(builder.getInt64Ty(), size, load.getAlign(), "size")};
}

void SoftBounds::complete(Instruction &instruction) {
  if (auto *phi = dyn_cast<PHINode>(&instruction)) {
    const Bounds merged = bounds_.at(phi);
    for (BasicBlock *from : phi->blocks()) {
      const Bounds incoming = boundsOf(phi->getIncomingValueForBlock(from));
      cast<PHINode>(merged.start)->addIncoming(incoming.start, from);
      cast<PHINode>(merged.size)->addIncoming(incoming.size, from);
    }
    return;
  }

  auto &store = cast<StoreInst>(instruction);
  const Bounds stored = boundsOf(store.getValueOperand());
  IRBuilder<> builder(store.getNextNode());
  const auto [start, size] = shadowOf(store.getPointerOperand(), builder);
  builder.CreateAlignedStore(stored.start, start, store.getAlign());
  builder.CreateAlignedStore(stored.size, size, store.getAlign());
}

Value *SoftBounds::offsetFromBase(Value *address) {
  if (isa<AddrSpaceCastOperator>(address)) return offsetFromBase(cast<User>(address)->getOperand(0));
  auto *step = dyn_cast<GEPOperator>(address);
  if (!step) return ConstantInt::get(Type::getInt64Ty(kernel_.getContext()), 0);
  if (Value *known = offsets_.lookup(step)) return known;

  Value *earlier = offsetFromBase(step->getPointerOperand());
  IRBuilder<> builder(&*firstPlaceAfter(step, kernel_));
  Value *own =
      builder.CreateSExt(emitGEPOffset(&builder, kernel_.getDataLayout(), step, true), builder.getInt64Ty());
  Value *sum = isa<GEPOperator, AddrSpaceCastOperator>(step->getPointerOperand())
                   ? builder.CreateAdd(earlier, own)
                   : own;

  offsets_[step] = sum;
  return sum;
}

std::array<Value *, 2> SoftBounds::shadowOf(Value *address, IRBuilder<> &builder) {
  auto *slot = cast<AllocaInst>(BaseAndOffset(address, kernel_.getDataLayout()).base);
  const auto twin = [&](const char *name) {
    return new AllocaInst(slot->getAllocatedType(), slot->getAddressSpace(), nullptr, slot->getAlign(), name,
                          slot->getIterator());
  };
  if (!shadows_.contains(slot)) shadows_[slot] = {twin("starts"), twin("sizes")};

  const Shadow shadow = shadows_.at(slot);
  Value *offset = offsetFromBase(address);
  return {builder.CreatePtrAdd(shadow.starts, offset), builder.CreatePtrAdd(shadow.sizes, offset)};
}

} // namespace parapet::passes
