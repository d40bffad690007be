#include "passes/bounds/soft_memory.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace parapet::passes {
namespace {

bool isStep(const Value *value) { return isa<GEPOperator, AddrSpaceCastOperator>(value); }

bool onlyReads(const Use &use) {
  const auto *user = cast<Instruction>(use.getUser());
  if (const auto *copy = dyn_cast<MemTransferInst>(user)) return &use == &copy->getRawSourceUse();
  if (const auto *call = dyn_cast<CallBase>(user))
    return call->isLifetimeStartOrEnd() ||
           (call->isArgOperand(&use) && call->isByValArgument(call->getArgOperandNo(&use)));
  return isa<LoadInst, ICmpInst>(user);
}

bool readsPointersByIndex(Argument &structure) {
  return any_of(accessingUses(structure), [&](const Use *use) {
    const auto *load = dyn_cast<LoadInst>(use->getUser());
    return load && load->getType()->isPointerTy() && !BaseAndOffset(use->get(), load->getDataLayout()).offset;
  });
}

void copyToSlot(Argument &structure) {
  Function &kernel = *structure.getParent();
  Type *type = structure.getParamByValType();
  IRBuilder<> builder(&kernel.getEntryBlock(), kernel.getEntryBlock().begin());
  AllocaInst *slot = builder.CreateAlloca(type, nullptr, structure.getName());
  slot->setAlignment(std::max(slot->getAlign(), structure.getParamAlign().valueOrOne()));
  structure.replaceAllUsesWith(slot);

  builder.CreateMemCpy(slot, slot->getAlign(), &structure, structure.getParamAlign(),
                       kernel.getDataLayout().getTypeAllocSize(type));
}

void splitAtPointers(MemCpyInst &copy) {
  const DataLayout &layout = copy.getDataLayout();
  const BaseAndOffset target(copy.getRawDest(), layout);
  const auto *slot = dyn_cast<AllocaInst>(target.base);
  const auto *length = dyn_cast<ConstantInt>(copy.getLength());
  if (!slot || !length || !target.offset || copy.isVolatile()) return;

  IRBuilder<> builder(&copy);
  uint64_t done = 0;
  const auto copyUpTo = [&](uint64_t end, bool isPointer) {
    if (end == done) return;
    Value *from = builder.CreateConstGEP1_64(builder.getInt8Ty(), copy.getRawSource(), done);
    Value *to = builder.CreateConstGEP1_64(builder.getInt8Ty(), copy.getRawDest(), done);
    const Align fromAlignment = commonAlignment(copy.getSourceAlign().valueOrOne(), done);
    const Align toAlignment = commonAlignment(copy.getDestAlign().valueOrOne(), done);
    if (isPointer)
      builder.CreateAlignedStore(builder.CreateAlignedLoad(builder.getPtrTy(), from, fromAlignment), to,
                                 toAlignment);
    else
      builder.CreateMemCpy(to, toAlignment, from, fromAlignment, end - done);
    done = end;
  };

  for (const uint64_t member : pointerMembers(slot->getAllocatedType(), layout)) {
    const int64_t at = int64_t(member) - *target.offset;
    if (at < 0 || at + pointerBytes > length->getZExtValue()) continue;
    copyUpTo(at, false);
    copyUpTo(at + pointerBytes, true);
  }

  if (done == 0) return;
  copyUpTo(length->getZExtValue(), false);
  copy.eraseFromParent();
}

/// Nothing unless the use is the address of a store or the target of a copy, of a constant size.
std::optional<uint64_t> bytesWrittenThrough(const Use &use, const DataLayout &layout) {
  if (const auto *store = dyn_cast<StoreInst>(use.getUser()); store && &use == &store->getOperandUse(1))
    return layout.getTypeStoreSize(store->getValueOperand()->getType());
  if (const auto *copy = dyn_cast<MemTransferInst>(use.getUser()))
    if (const auto *length = dyn_cast<ConstantInt>(copy->getLength())) return length->getZExtValue();
  return std::nullopt;
}

} // namespace

SmallVector<uint64_t> pointerMembers(Type *type, const DataLayout &layout) {
  SmallVector<uint64_t> offsets;
  if (type->isPointerTy()) offsets.push_back(0);

  if (auto *structure = dyn_cast<StructType>(type))
    for (const auto [index, member] : enumerate(structure->elements()))
      for (const uint64_t inner : pointerMembers(member, layout))
        offsets.push_back(layout.getStructLayout(structure)->getElementOffset(index) + inner);

  if (auto *array = dyn_cast<ArrayType>(type)) {
    const SmallVector<uint64_t> inElement = pointerMembers(array->getElementType(), layout);
    const uint64_t stride = layout.getTypeAllocSize(array->getElementType());
    for (uint64_t index = 0; !inElement.empty() && index < array->getNumElements(); ++index)
      for (const uint64_t inner : inElement) offsets.push_back(index * stride + inner);
  }
  return offsets;
}

BaseAndOffset::BaseAndOffset(Value *address, const DataLayout &layout) : base(address) {
  APInt sum(layout.getIndexTypeSizeInBits(address->getType()), 0);
  const Value *stripped = address->stripAndAccumulateConstantOffsets(layout, sum, true);
  while (isStep(base)) base = cast<User>(base)->getOperand(0);
  if (stripped == base) offset = sum.getSExtValue();
}

SmallVector<Use *> accessingUses(Value &object) {
  SmallVector<Use *> found;
  for (SmallVector<Value *> work{&object}; !work.empty();) {
    for (Use &use : work.pop_back_val()->uses()) {
      if (isStep(use.getUser()))
        work.push_back(use.getUser());
      else
        found.push_back(&use);
    }
  }
  return found;
}

bool staysUnchanged(Argument &structure) {
  return structure.getParent()->getAttributes().hasParamAttr(structure.getArgNo(), "nvvm.grid_constant") ||
         all_of(accessingUses(structure), [](const Use *use) { return onlyReads(*use); });
}

std::optional<SmallVector<StoreInst *>> pointerStoresInto(AllocaInst &slot) {
  const DataLayout &layout = slot.getDataLayout();
  const SmallVector<uint64_t> members = pointerMembers(slot.getAllocatedType(), layout);

  if (members.empty() || !slot.isStaticAlloca() || slot.isArrayAllocation()) return std::nullopt;

  SmallVector<StoreInst *> stores;
  for (Use *use : accessingUses(slot)) {
    if (onlyReads(*use) || isa<MemSetInst>(use->getUser())) continue;
    const std::optional<uint64_t> bytes = bytesWrittenThrough(*use, layout);
    if (!bytes) return std::nullopt;

    if (const std::optional<int64_t> offset = BaseAndOffset(use->get(), layout).offset) {
      const auto overlaps = [&](int64_t member) {
        return member < *offset + int64_t(*bytes) && *offset < member + int64_t{pointerBytes};
      };
      if (none_of(members, overlaps)) continue;
    }

    auto *store = dyn_cast<StoreInst>(use->getUser());
    if (!store || *bytes != pointerBytes) return std::nullopt;
    stores.push_back(store);
  }
  return stores;
}

void splitCopiesAtPointers(Function &kernel) {
  for (Instruction &instruction : make_early_inc_range(instructions(kernel)))
    if (auto *copy = dyn_cast<MemCpyInst>(&instruction)) splitAtPointers(*copy);
}

void copyStructuresToSlots(Function &kernel) {
  for (Argument &argument : kernel.args())
    if (argument.hasByValAttr() &&
        !pointerMembers(argument.getParamByValType(), kernel.getDataLayout()).empty() &&
        (!staysUnchanged(argument) || readsPointersByIndex(argument)))
      copyToSlot(argument);
}

} // namespace parapet::passes
