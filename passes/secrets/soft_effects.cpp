#include "passes/secrets/soft_effects.h"

#include "passes/support/own_metadata.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

constexpr uint64_t longestCopy = 1024;

bool isThreadsOwn(const Value *pointer) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  return all_of(objects, [](const Value *object) { return isa<AllocaInst>(object); });
}

/// The operand with which the atomic changes nothing. Null if there is none.
Constant *neutralOperand(const AtomicRMWInst &atomic) {
  Type *type = atomic.getType();
  const unsigned bits = type->getScalarSizeInBits();
  if (bits < 32) return nullptr; // The back end makes a loop of it.

  switch (atomic.getOperation()) {
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub:
  case AtomicRMWInst::Or:
  case AtomicRMWInst::Xor:
  case AtomicRMWInst::UMax: return Constant::getNullValue(type);
  case AtomicRMWInst::And:
  case AtomicRMWInst::UMin: return Constant::getAllOnesValue(type);
  case AtomicRMWInst::Max: return ConstantInt::get(type, APInt::getSignedMinValue(bits));
  case AtomicRMWInst::Min: return ConstantInt::get(type, APInt::getSignedMaxValue(bits));
  default: return nullptr;
  }
}

/// Another thread may store there too, so writing the old value back could undo its store. The swap fails only if one
/// has come in between, and ours then counts as the earlier of the two.
void swapIf(IRBuilder<> &builder, Value *condition, Value *value, Value *pointer, Align alignment) {
  Value *old = builder.CreateAlignedLoad(value->getType(), pointer, alignment, true);
  builder.CreateAtomicCmpXchg(pointer, old, builder.CreateSelect(condition, value, old), alignment,
                              AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
}

/// There is no swap of one byte, and one of its word would fail whenever a neighbour is stored.
void replaceByteIf(IRBuilder<> &builder, Value *condition, Value *byte, Value *pointer) {
  Type *word = builder.getInt32Ty();
  Value *within = builder.CreateAnd(builder.CreatePtrToInt(pointer, builder.getInt64Ty()), 3);
  Value *start = builder.CreatePtrAdd(pointer, builder.CreateNeg(within));
  Value *shift = builder.CreateShl(builder.CreateTrunc(within, word), 3);
  Value *mask =
      builder.CreateShl(builder.CreateSelect(condition, builder.getInt32(0xFF), builder.getInt32(0)), shift);
  Value *bits = builder.CreateAnd(builder.CreateShl(builder.CreateZExt(byte, word), shift), mask);

  builder.CreateAtomicRMW(AtomicRMWInst::And, start, builder.CreateNot(mask), Align(4),
                          AtomicOrdering::Monotonic);
  builder.CreateAtomicRMW(AtomicRMWInst::Or, start, bits, Align(4), AtomicOrdering::Monotonic);
}

void storeIf(IRBuilder<> &builder, Value *condition, Value *value, Value *pointer, Align alignment) {
  if (isThreadsOwn(pointer)) {
    Value *old = builder.CreateAlignedLoad(value->getType(), pointer, alignment);
    builder.CreateAlignedStore(builder.CreateSelect(condition, value, old), pointer, alignment);
    return;
  }

  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  const uint64_t bytes = layout.getTypeStoreSize(value->getType());
  Value *bits =
      builder.CreateBitOrPointerCast(value, builder.getIntNTy(layout.getTypeSizeInBits(value->getType())));
  bits = builder.CreateZExt(bits, builder.getIntNTy(bytes * 8));

  const uint64_t widest = std::min({alignment.value(), uint64_t{1} << countr_zero(bytes), uint64_t{8}});
  const uint64_t step = widest < 4 ? 1 : widest;
  for (uint64_t offset = 0; offset < bytes; offset += step) {
    Value *piece = builder.CreateTrunc(builder.CreateLShr(bits, offset * 8), builder.getIntNTy(step * 8));
    Value *address = builder.CreatePtrAdd(pointer, builder.getInt64(offset));
    if (step == 1)
      replaceByteIf(builder, condition, piece, address);
    else
      swapIf(builder, condition, piece, address, Align(step));
  }
}

/// It reads all before it writes any, since the two ends may overlap.
SmallVector<StoreInst *> addStoresFor(IRBuilder<> &builder, MemIntrinsic &bulk) {
  const auto *copy = dyn_cast<MemTransferInst>(&bulk);
  const uint64_t bytes = cast<ConstantInt>(bulk.getLength())->getZExtValue();
  const Align alignment =
      std::min(bulk.getDestAlign().valueOrOne(), copy ? copy->getSourceAlign().valueOrOne() : Align(8));
  const uint64_t step = commonAlignment(std::min(alignment, Align(8)), bytes).value();
  Type *type = builder.getIntNTy(step * 8);

  SmallVector<Value *> pieces;
  for (uint64_t offset = 0; offset < bytes; offset += step) {
    if (copy) {
      Value *source = builder.CreatePtrAdd(copy->getRawSource(), builder.getInt64(offset));
      pieces.push_back(builder.CreateAlignedLoad(type, source, Align(step)));
    } else {
      Value *byte = builder.CreateZExt(cast<MemSetInst>(bulk).getValue(), type);
      pieces.push_back(builder.CreateMul(byte, builder.getInt(APInt::getSplat(step * 8, APInt(8, 1)))));
    }
  }

  SmallVector<StoreInst *> stores;
  for (const auto &[index, piece] : enumerate(pieces))
    stores.push_back(builder.CreateAlignedStore(
        piece, builder.CreatePtrAdd(bulk.getRawDest(), builder.getInt64(index * step)), Align(step)));
  return stores;
}

} // namespace

bool canBeMadeConditional(const Instruction &write) {
  if (const auto *store = dyn_cast<StoreInst>(&write)) {
    const Type &type = *store->getValueOperand()->getType();
    return !store->isAtomic() && !type.isAggregateType() && !(type.isVectorTy() && type.isPtrOrPtrVectorTy());
  }
  if (const auto *atomic = dyn_cast<AtomicRMWInst>(&write)) return neutralOperand(*atomic) != nullptr;
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(&write))
    return swap->getNewValOperand()->getType()->getScalarSizeInBits() >= 32;

  const auto *bulk = dyn_cast<MemIntrinsic>(&write);
  const auto *length = bulk ? dyn_cast<ConstantInt>(bulk->getLength()) : nullptr;
  return length && length->getZExtValue() <= longestCopy;
}

SmallVector<StoreInst *> replaceByStores(MemIntrinsic &bulk) {
  assert(canBeMadeConditional(bulk));

  IRBuilder<> builder(&bulk);
  const SmallVector<StoreInst *> stores = addStoresFor(builder, bulk);
  bulk.eraseFromParent();
  return stores;
}

void makeConditional(Instruction &write, Value *condition) {
  assert(canBeMadeConditional(write));

  if (auto *bulk = dyn_cast<MemIntrinsic>(&write)) {
    for (StoreInst *store : replaceByStores(*bulk)) makeConditional(*store, condition);
    return;
  }

  IRBuilder<> builder(&write);
  if (auto *atomic = dyn_cast<AtomicRMWInst>(&write)) {
    atomic->setOperand(1, builder.CreateSelect(condition, atomic->getValOperand(), neutralOperand(*atomic)));
    return;
  }
  if (auto *swap = dyn_cast<AtomicCmpXchgInst>(&write)) {
    swap->setOperand(2, builder.CreateSelect(condition, swap->getNewValOperand(), swap->getCompareOperand()));
    return;
  }

  const Instruction *before = write.getPrevNode();
  auto &store = cast<StoreInst>(write);
  storeIf(builder, condition, store.getValueOperand(), store.getPointerOperand(), store.getAlign());

  for (Instruction *added = write.getPrevNode(); added != before; added = added->getPrevNode()) {
    if (!added->mayReadOrWriteMemory()) continue;
    added->setMetadata(conditionalStore, MDNode::get(write.getContext(), {}));
    copyOwnMetadata(write, *added);
  }
  write.eraseFromParent();
}

} // namespace parapet::passes
