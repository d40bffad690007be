#include "passes/bounds/soft_origins.h"

#include "passes/bounds/origins.h"
#include "passes/bounds/overflows.h"
#include "passes/bounds/soft_memory.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>

using namespace llvm;

namespace parapet::passes {
namespace {

Derivation withoutBounds(StringRef reason) { return {.kind = Derivation::Unknown, .reason = reason}; }
Derivation madeFromInteger() { return withoutBounds("its pointer is made from an integer"); }
Derivation movedByDistance() {
  return withoutBounds("its pointer may be moved by the distance between two objects");
}

bool forwardsFirstOperand(const Value *value) {
  const auto *intrinsic = dyn_cast<IntrinsicInst>(value);
  return isa<GEPOperator, AddrSpaceCastOperator, PtrToIntOperator, FreezeInst>(value) ||
         Operator::getOpcode(value) == Instruction::IntToPtr || isOverflowMark(*value) ||
         (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::ptrmask);
}

/// For `p + (q - p)`, this is `q`. For anything else it is null.
Value *reachedByDifference(Value *value) {
  using namespace PatternMatch;
  auto *step = dyn_cast<GetElementPtrInst>(value);
  if (!step || step->getNumIndices() != 1) return nullptr;

  Value *target = nullptr;
  const auto bytes = m_Sub(m_PtrToInt(m_Value(target)), m_PtrToInt(m_Specific(step->getPointerOperand())));
  const uint64_t elementBytes = step->getDataLayout().getTypeAllocSize(step->getSourceElementType());
  const bool isDifference = elementBytes == 1
                                ? match(step->getOperand(1), bytes)
                                : match(step->getOperand(1), m_SDiv(bytes, m_SpecificInt(elementBytes)));
  return isDifference ? target : nullptr;
}

/// Whether an address among its operands may come out as an address. A small mask leaves only an offset.
bool keepsAddress(const Instruction &instruction) {
  if (!instruction.getType()->isIntegerTy(64)) return false;
  switch (instruction.getOpcode()) {
  case Instruction::And: {
    const auto *mask = dyn_cast<ConstantInt>(instruction.getOperand(1));
    return !mask || mask->getZExtValue() > UINT32_MAX;
  }
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Or:
  case Instruction::Xor: return true;
  default: return isa<PHINode, SelectInst, FreezeInst>(instruction);
  }
}

/// The optimiser often copies a structure's pointer as an integer.
bool loadsPointerMember(LoadInst &load) {
  const BaseAndOffset address(load.getPointerOperand(), load.getDataLayout());
  Type *type = nullptr;
  if (const auto *slot = dyn_cast<AllocaInst>(address.base)) type = slot->getAllocatedType();
  if (const auto *argument = dyn_cast<Argument>(address.base)) type = argument->getParamByValType();
  if (!type) return false;

  const SmallVector<uint64_t> members = pointerMembers(type, load.getDataLayout());
  return address.offset ? is_contained(members, uint64_t(*address.offset)) : load.getType()->isPointerTy();
}

Derivation deriveVariable(const GlobalVariable &variable) {
  const bool isDynamicShared = variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
  if (!isDynamicShared && !fixedSizeOf(variable, variable.getDataLayout()))
    return withoutBounds("its variable is declared without a size");
  return {Derivation::Variable};
}

void mergeOrigin(SoftOrigin &sum, const SoftOrigin &part) {
  sum.varies |= part.varies || (sum.object && part.object && sum.object != part.object);
  if (!sum.object) sum.object = part.object;
  if (sum.gap.empty()) sum.gap = part.gap;
  // Where the bounds are missing, those of the object must not be used.
  sum.varies |= !sum.gap.empty();
}

} // namespace

SoftOrigins::SoftOrigins(Function &kernel, ArrayRef<Value *> pointers, PassedPointers passed)
    : passed_(std::move(passed)), distances_(kernel) {
  for (Argument &argument : kernel.args())
    if (argument.hasByValAttr() && staysUnchanged(argument)) unchangedStructures_.insert(&argument);
  findAddressesInIntegers(kernel);

  for (Value *pointer : pointers) nodes_.try_emplace(pointer);
  for (size_t next = 0; next < nodes_.size(); ++next) {
    Value *value = nodes_.begin()[next].first;
    Derivation derivation = derive(value);
    for (Value *source : derivation.sources) nodes_[source].users.push_back(value);
    nodes_[value].derivation = std::move(derivation);
  }
  propagate();
}

bool SoftOrigins::mayChangeObject(Value *pointer) const {
  for (; isa<GEPOperator, AddrSpaceCastOperator>(pointer); pointer = cast<User>(pointer)->getOperand(0))
    if (distances_.mayLeaveObject(pointer)) return true;
  return false;
}

void SoftOrigins::findAddressesInIntegers(Function &kernel) {
  SmallVector<Value *> work;
  for (Instruction &instruction : instructions(kernel)) {
    if (!instruction.getType()->isIntegerTy(64)) continue;
    auto *load = dyn_cast<LoadInst>(&instruction);
    const bool usesConstantAddress = any_of(instruction.operand_values(), IsaPred<PtrToIntOperator>);
    if (isa<PtrToIntInst>(instruction) || (load && loadsPointerMember(*load)) ||
        (usesConstantAddress && keepsAddress(instruction)))
      work.push_back(&instruction);
  }

  while (!work.empty()) {
    Value *integer = work.pop_back_val();
    if (!addressesInIntegers_.insert(integer).second) continue;
    for (User *user : integer->users())
      if (keepsAddress(*cast<Instruction>(user))) work.push_back(user);
  }
}

bool SoftOrigins::holdsAddress(Value *integer) const {
  return isa<PtrToIntOperator>(integer) || addressesInIntegers_.contains(integer);
}

Derivation SoftOrigins::derive(Value *value) {
  if (!value->getType()->isPointerTy() && !value->getType()->isIntegerTy(64)) return madeFromInteger();
  if (isa<UndefValue>(value) || (isa<Constant>(value) && cast<Constant>(value)->isNullValue())) return {};

  if (Value *target = reachedByDifference(value)) return {Derivation::Forwarded, {target}};
  if (distances_.mayLeaveObject(value)) return movedByDistance();
  if (forwardsFirstOperand(value)) return {Derivation::Forwarded, {cast<User>(value)->getOperand(0)}};

  if (auto *phi = dyn_cast<PHINode>(value)) return {Derivation::Chosen, to_vector<2>(phi->operand_values())};
  if (auto *select = dyn_cast<SelectInst>(value))
    return {Derivation::Chosen, {select->getTrueValue(), select->getFalseValue()}};

  if (auto *argument = dyn_cast<Argument>(value))
    return argument->hasByValAttr() ? Derivation{Derivation::Variable}
                                    : passedAt(abi::placeOf(argument->getArgNo(), 0));
  if (auto *variable = dyn_cast<GlobalVariable>(value)) return deriveVariable(*variable);
  if (auto *slot = dyn_cast<AllocaInst>(value))
    return {slot->isStaticAlloca() ? Derivation::Variable : Derivation::Allocated};

  if (auto *load = dyn_cast<LoadInst>(value)) return deriveLoaded(*load);
  if (auto *operation = dyn_cast<BinaryOperator>(value)) return deriveComputed(*operation);
  if (auto *call = dyn_cast<CallInst>(value); call && call->getCalledOperand()->getName() == "malloc")
    return {Derivation::Allocated};
  if (isa<CallBase>(value)) return withoutBounds("its pointer comes from a call or from assembly");
  return value->getType()->isPointerTy() ? withoutBounds("its pointer cannot be traced") : madeFromInteger();
}

Derivation SoftOrigins::deriveLoaded(LoadInst &load) {
  const DataLayout &layout = load.getDataLayout();
  const BaseAndOffset address(load.getPointerOperand(), layout);
  if (unchangedStructures_.contains(address.base) && address.offset && *address.offset >= 0 &&
      *address.offset + pointerBytes <= fixedSizeOf(*address.base, layout))
    return passedAt(abi::placeOf(cast<Argument>(address.base)->getArgNo(), *address.offset));

  auto *slot = dyn_cast<AllocaInst>(address.base);
  const auto stores = slot && loadsPointerMember(load) ? pointerStoresInto(*slot) : std::nullopt;
  if (!stores) return withoutBounds("its pointer is loaded from memory");

  Derivation reloaded{Derivation::Reloaded};
  for (StoreInst *store : *stores) {
    const std::optional<int64_t> storedAt = BaseAndOffset(store->getPointerOperand(), layout).offset;
    if (address.offset && storedAt && address.offset != storedAt) continue;
    reloaded.stores.push_back(store);
    reloaded.sources.push_back(store->getValueOperand());
  }
  return reloaded;
}

/// Arithmetic on one address keeps its bounds. With two, there is no telling which the result belongs to.
Derivation SoftOrigins::deriveComputed(BinaryOperator &operation) const {
  Value *left = operation.getOperand(0);
  Value *right = operation.getOperand(1);
  if (!keepsAddress(operation)) return madeFromInteger();

  // A word from memory may be the exclusive or of two addresses, as in a list that is linked that way.
  if (operation.getOpcode() == Instruction::Xor && (isa<LoadInst>(left) || isa<LoadInst>(right)))
    return madeFromInteger();

  if (holdsAddress(right) && operation.isCommutative()) std::swap(left, right);
  if (!holdsAddress(left) || holdsAddress(right)) return madeFromInteger();
  if (distances_.mayBeDistance(right)) return movedByDistance();
  return {Derivation::Forwarded, {left}};
}

Derivation SoftOrigins::passedAt(abi::ArgumentPlace place) {
  if (!is_contained(passed_.places, place)) {
    if (passed_.room == 0) return withoutBounds("the kernel's parameters have no room for its bounds");
    passed_.places.push_back(place);
    --passed_.room;
  }
  return {.kind = Derivation::Passed, .place = place};
}

void SoftOrigins::propagate() {
  SmallVector<Value *> work;
  for (auto &[value, node] : nodes_) {
    const Derivation::Kind kind = node.derivation.kind;
    if (kind == Derivation::Passed || kind == Derivation::Variable || kind == Derivation::Allocated)
      node.origin.object = value;
    node.origin.varies = kind == Derivation::Allocated;
    node.origin.gap = node.derivation.reason;
    work.push_back(value);
  }

  while (!work.empty()) {
    const Node &source = nodes_[work.pop_back_val()];
    for (Value *user : source.users) {
      SoftOrigin &sum = nodes_[user].origin;
      const SoftOrigin before = sum;
      mergeOrigin(sum, source.origin);
      if (sum != before) work.push_back(user);
    }
  }
}

} // namespace parapet::passes
