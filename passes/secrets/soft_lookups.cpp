#include "passes/secrets/soft_lookups.h"

#include "passes/bounds/linear_form.h"
#include "passes/bounds/origins.h"
#include "passes/secrets/marks.h"
#include "passes/secrets/soft_effects.h"
#include "passes/support/copies.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/KnownBits.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

constexpr unsigned deepestAddress = 12;
/// On the accesses that a scan is made of.
constexpr StringLiteral scannedMetadata = "parapet.scanned";

bool isPlainAccess(const Instruction &access) {
  if (!isa<LoadInst>(access)) return isa<StoreInst>(access) && canBeMadeConditional(access);

  const Type &type = *access.getType();
  return !access.isAtomic() && !type.isAggregateType() && !(type.isVectorTy() && type.isPtrOrPtrVectorTy());
}

/// Whether it can be worked out again, from other operands.
bool isRepeatable(const Value &value) {
  const auto *instruction = dyn_cast<Instruction>(&value);
  // The parts of an address that is made from a number may not be valid in every combination.
  if (!instruction || isa<IntToPtrInst>(value)) return false;
  return copiedBy(value) || isa<GetElementPtrInst, CastInst, SelectInst, FreezeInst>(value) ||
         (isa<BinaryOperator>(value) && !instruction->isIntDivRem());
}

/// Two of CUDA's ways to make a small index, of which LLVM's analysis knows nothing.
ConstantRange rangeOfIntrinsic(const Value &value) {
  using namespace PatternMatch;
  const unsigned bits = value.getType()->getIntegerBitWidth();
  uint64_t number = 0;
  if (match(&value, m_Intrinsic<Intrinsic::nvvm_mulhi_ui>(m_Value(), m_ConstantInt(number))) && number != 0)
    return {APInt::getZero(bits), APInt(bits, number)};

  // This permutation takes one byte of its first operand, and fills the other three from a zero.
  if (match(&value, m_Intrinsic<Intrinsic::nvvm_prmt>(m_Value(), m_Zero(), m_ConstantInt(number))) &&
      (number & 0x4448) == 0x4440)
    return {APInt::getZero(bits), APInt(bits, 256)};
  return ConstantRange::getFull(bits);
}

/// LLVM's own analysis looks only one step past a choice.
ConstantRange unsignedRangeOf(const Value &value, const DataLayout &layout, unsigned depth = 0) {
  const KnownBits known = computeKnownBits(&value, layout);
  ConstantRange range =
      computeConstantRange(&value, false).intersectWith(ConstantRange::fromKnownBits(known, false));

  range = range.intersectWith(rangeOfIntrinsic(value));

  constexpr unsigned deepestChoice = 4;
  const auto *instruction = dyn_cast<Instruction>(&value);
  if (depth < deepestChoice && isa<PHINode, SelectInst, FreezeInst, ZExtInst>(value)) {
    ConstantRange any = ConstantRange::getEmpty(range.getBitWidth());
    for (const Value *operand : drop_begin(instruction->operand_values(), isa<SelectInst>(value)))
      any = any.unionWith(
          unsignedRangeOf(*operand, layout, depth + !isa<ZExtInst>(value)).zextOrTrunc(range.getBitWidth()));
    range = range.intersectWith(any);
  }
  return range.isEmptySet() ? ConstantRange::getFull(known.getBitWidth()) : range;
}

/// Null unless one of the values that have been replaced leads to it.
Value *repeated(IRBuilder<> &builder, Value *value, DenseMap<Value *, Value *> &replaced, unsigned depth) {
  if (const auto known = replaced.find(value); known != replaced.end()) return known->second;
  if (depth > deepestAddress || !isRepeatable(*value)) return nullptr;
  if (Value *original = copiedBy(*value)) return repeated(builder, original, replaced, depth + 1);

  SmallVector<Value *> operands;
  for (Value *operand : cast<User>(value)->operand_values())
    operands.push_back(repeated(builder, operand, replaced, depth + 1));
  if (none_of(operands, [](const Value *operand) { return operand != nullptr; })) return nullptr;

  Instruction *copy = cast<Instruction>(value)->clone();
  copy->dropPoisonGeneratingAnnotations();
  for (const auto &[index, operand] : enumerate(operands))
    if (operand) copy->setOperand(index, operand);

  builder.Insert(copy);
  replaced[value] = copy;
  return copy;
}

/// All ones if the two small numbers are equal, and else 0. ptxas may turn a comparison into a predicate on the load.
Value *maskIfEqual(IRBuilder<> &builder, Value *one, Value *other, Type *type) {
  Value *belowZero = builder.CreateSub(builder.CreateXor(one, other), builder.getInt32(1));
  return builder.CreateSExtOrTrunc(builder.CreateAShr(belowZero, 31), type);
}

} // namespace

Scan::Scan(Instruction &access, IsSecret isSecret) : access_(&access) {
  if (!isPlainAccess(access)) {
    obstacle_ = "it is no plain load or store";
    return;
  }

  if (access.hasMetadata(scannedMetadata)) {
    obstacle_ = "a branch that cannot be mended decides it";
    return;
  }

  indices_ = fewestIndices(getLoadStorePointerOperand(&access), isSecret, 0);
  entries_ = entriesOf(indices_);
  keepWithinObject();
  if (entries_ > mostEntries)
    obstacle_ = formatv("it may be one of more than {0} addresses; mask the index, if the table is smaller",
                        mostEntries);
}

std::optional<Scan::Index> Scan::indexFor(Value *value, const DataLayout &layout) {
  if (!value->getType()->isIntegerTy()) return std::nullopt;

  const ConstantRange range = unsignedRangeOf(*value, layout);
  const unsigned bits = range.getBitWidth();
  const unsigned shift = std::min(computeKnownBits(value, layout).countMinTrailingZeros(), bits - 1);
  const APInt lowBits = APInt::getLowBitsSet(bits, shift);
  const APInt first = range.isFullSet() ? APInt::getZero(bits) : (range.getLower() + lowBits) & ~lowBits;
  const APInt last = range.isFullSet() ? APInt::getAllOnes(bits) : range.getUpper() - 1;
  return Index{value, first, shift, (last - first).lshr(shift).getLimitedValue(mostEntries) + 1};
}

uint64_t Scan::entriesOf(const std::optional<Indices> &indices) {
  uint64_t entries = indices ? 1 : mostEntries + 1;
  for (const Index &index : indices.value_or(Indices()))
    entries = std::min(entries * index.count, mostEntries + 1);
  return entries;
}

/// The value itself is preferred to its operands, so that the lanes of a warp scan the same addresses.
std::optional<Scan::Indices> Scan::fewestIndices(Value *value, IsSecret isSecret, unsigned depth) const {
  if (!isSecret(value)) return Indices();

  std::optional<Indices> own;
  if (const std::optional<Index> index = indexFor(value, access_->getDataLayout())) own = Indices{*index};
  if (depth == deepestAddress || !isRepeatable(*value)) return own;

  Indices ofOperands;
  for (Value *operand : cast<User>(value)->operand_values()) {
    const std::optional<Indices> found = fewestIndices(operand, isSecret, depth + 1);
    if (!found || entriesOf(found) > mostEntries) return own;

    for (const Index &index : *found)
      if (none_of(ofOperands, [&](const Index &known) { return known.value == index.value; }))
        ofOperands.push_back(index);
  }
  // With no secret operand, it is secret by a mark or by a branch.
  return !ofOperands.empty() && entriesOf(ofOperands) < entriesOf(own) ? ofOperands : own;
}

/// A variable's size is known, and may be less than the index's type suggests.
void Scan::keepWithinObject() {
  const DataLayout &layout = access_->getDataLayout();
  const LinearForm address = LinearForm::of(getLoadStorePointerOperand(access_), layout);
  if (!isa<GlobalVariable, AllocaInst>(address.root)) return;

  const uint64_t size = fixedSizeOf(*address.root, layout).value_or(0);
  const uint64_t bytes = layout.getTypeStoreSize(getLoadStoreType(access_));
  if (size < bytes) return;

  const uint64_t entries = (size - bytes) / getLoadStoreAlignment(access_).value() + 1;
  if (entries >= entries_) return;

  object_ = address.root;
  entries_ = entries;
}

Value *Scan::entryOfSecret(IRBuilder<> &builder) const {
  Type *number = builder.getInt32Ty();
  if (object_) {
    Value *pointer = getLoadStorePointerOperand(access_);
    Value *offset = builder.CreatePtrDiff(builder.getInt8Ty(), pointer,
                                          builder.CreateAddrSpaceCast(object_, pointer->getType()));
    return builder.CreateLShr(builder.CreateTrunc(offset, number), Log2(getLoadStoreAlignment(access_)));
  }

  Value *entry = builder.getInt32(0);
  for (const Index &index : reverse(*indices_)) {
    Value *digit =
        builder.CreateLShr(builder.CreateSub(index.value, builder.getInt(index.first)), index.shift);
    entry = builder.CreateAdd(builder.CreateMul(entry, builder.getInt32(index.count)),
                              builder.CreateZExtOrTrunc(digit, number));
  }
  return entry;
}

Value *Scan::addressOf(IRBuilder<> &builder, Value *entry) const {
  Value *pointer = getLoadStorePointerOperand(access_);
  if (object_) {
    Value *offset = builder.CreateShl(builder.CreateZExt(entry, builder.getInt64Ty()),
                                      Log2(getLoadStoreAlignment(access_)));
    return builder.CreatePtrAdd(builder.CreateAddrSpaceCast(object_, pointer->getType()), offset);
  }

  DenseMap<Value *, Value *> replaced;
  for (const Index &index : *indices_) {
    const bool isLast = &index == &indices_->back();
    Value *digit = isLast ? entry : builder.CreateURem(entry, builder.getInt32(index.count));
    if (!isLast) entry = builder.CreateUDiv(entry, builder.getInt32(index.count));

    Value *step = builder.CreateShl(builder.CreateZExtOrTrunc(digit, index.value->getType()), index.shift);
    replaced[index.value] = builder.CreateAdd(step, builder.getInt(index.first));
  }
  return repeated(builder, pointer, replaced, 0);
}

void Scan::run() {
  assert(obstacle_.empty() && entries_ <= mostEntries);

  IRBuilder<> builder(access_);
  // The back end would see through a short scan, and make one load of it again.
  Value *wanted = opaqueCopy(builder, builder.CreateFreeze(entryOfSecret(builder)));
  Type *type = getLoadStoreType(access_);
  Type *bits = builder.getIntNTy(access_->getDataLayout().getTypeSizeInBits(type));

  BasicBlock *before = access_->getParent();
  BasicBlock *loop = before->splitBasicBlock(access_, "scan");
  BasicBlock *after = loop->splitBasicBlock(access_, "scanned");
  builder.SetInsertPoint(loop->getTerminator());
  builder.SetCurrentDebugLocation(access_->getDebugLoc());
  PHINode *first = builder.CreatePHI(builder.getInt32Ty(), 2);
  PHINode *foundBefore = builder.CreatePHI(bits, 2);

  // A warp issues in order, so a round's loads come before their uses, and overlap.
  const uint64_t perRound = entries_ <= 16 ? entries_ : std::gcd(entries_, 16);
  SmallVector<std::pair<Value *, Instruction *>> accesses;
  for (uint64_t i = 0; i < perRound; ++i) {
    Value *entry = perRound == entries_ ? builder.getInt32(i)
                                        : builder.CreateAdd(first, builder.getInt32(i), "", true, true);
    Instruction *copy = access_->clone();
    copy->dropUBImplyingAttrsAndMetadata();
    copy->setMetadata(scannedMetadata, MDNode::get(copy->getContext(), {}));
    copy->setOperand(isa<LoadInst>(copy) ? 0 : 1, addressOf(builder, entry));
    accesses.emplace_back(entry, builder.Insert(copy));
  }

  Value *found = foundBefore;
  for (const auto &[entry, copy] : accesses) {
    if (isa<StoreInst>(copy))
      makeConditional(*copy, IRBuilder<>(copy).CreateICmpEQ(entry, wanted));
    else
      found = builder.CreateOr(found, builder.CreateAnd(builder.CreateBitOrPointerCast(copy, bits),
                                                        maskIfEqual(builder, entry, wanted, bits)));
  }

  first->addIncoming(builder.getInt32(0), before);
  foundBefore->addIncoming(Constant::getNullValue(bits), before);
  if (perRound != entries_) {
    Value *next = builder.CreateAdd(first, builder.getInt32(perRound), "", true, true);
    first->addIncoming(next, loop);
    foundBefore->addIncoming(found, loop);
    builder.CreateCondBr(builder.CreateICmpNE(next, builder.getInt32(entries_)), loop, after);
    loop->back().eraseFromParent();
  }

  builder.SetInsertPoint(access_);
  if (isa<LoadInst>(access_)) access_->replaceAllUsesWith(builder.CreateBitOrPointerCast(found, type));
  access_->eraseFromParent();
}

} // namespace parapet::passes
