#include "passes/bounds/member_paths.h"

#include "passes/bounds/linear_form.h"
#include "passes/support/required_pass.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ValueSymbolTable.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

constexpr unsigned deepestSearch = 200;
/// A variable with more uses than this is not followed, which keeps the analysis linear.
constexpr unsigned mostUses = 512;

/// An array, or a class such as std::array that holds nothing else.
bool isArrayOrWrapper(Type *type) {
  while (type->isStructTy() && type->getStructNumElements() == 1) type = type->getStructElementType(0);
  return type->isArrayTy();
}

/// Clang writes the padding at the end of a class as one more array of bytes.
bool isTrailing(StructType &structure, unsigned field, const DataLayout &layout) {
  unsigned last = structure.getNumElements() - 1;
  while (last > field && layout.getTypeAllocSize(structure.getElementType(last)) == 0) --last;
  if (field + 1 != last) return field == last;

  const auto *tail = dyn_cast<ArrayType>(structure.getElementType(last));
  if (!tail || !tail->getElementType()->isIntegerTy(8)) return false;

  // Padding is shorter than the alignment, and is written out only where LLVM's own layout would lack it.
  const uint64_t size = layout.getTypeAllocSize(&structure);
  const uint64_t end = size - tail->getNumElements();
  if (structure.isPacked()) return tail->getNumElements() < 8;
  const uint64_t natural = alignTo(end, layout.getABITypeAlign(&structure));
  return natural != size && tail->getNumElements() < uint64_t{1} << countr_zero(size);
}

/// The structure and the field, if this steps to a member.
std::optional<std::pair<StructType *, unsigned>> fieldReachedBy(const Value &address) {
  const auto *step = dyn_cast<GEPOperator>(&address);
  auto *structure = step ? dyn_cast<StructType>(step->getSourceElementType()) : nullptr;
  if (!structure || structure->isLiteral() || step->getNumIndices() != 2) return std::nullopt;
  return std::pair(structure, unsigned(cast<ConstantInt>(step->getOperand(2))->getZExtValue()));
}

/// Whether the field at this address ends its structure, and each structure that the address shows to be around that.
bool endsAllAround(StructType &structure, unsigned field, const Value &address, const DataLayout &layout) {
  if (!isTrailing(structure, field, layout)) return false;

  const Value *around = fieldReachedBy(address) ? cast<GEPOperator>(address).getPointerOperand() : nullptr;
  const auto outer = around ? fieldReachedBy(*around) : std::nullopt;
  if (!outer || outer->first->getElementType(outer->second) != &structure) return true;
  return endsAllAround(*outer->first, outer->second, *around, layout);
}

std::optional<MemberPath> memberAt(StructType &structure, unsigned field, Value &address,
                                   const DataLayout &layout) {
  Type *type = structure.getElementType(field);
  const uint64_t bytes = layout.getTypeAllocSize(type);
  if (!isArrayOrWrapper(type) || bytes == 0 || bytes > UINT32_MAX) return std::nullopt;

  // An array of one element is the old way to declare a flexible one, and a header that ends in it is often followed
  // by room for the rest.
  const bool isFlexible = type->isArrayTy() && type->getArrayNumElements() == 1;
  if (isFlexible && isTrailing(structure, field, layout)) return std::nullopt;

  return MemberPath{.base = &address,
                    .bytes = bytes,
                    .structureBytes = layout.getTypeAllocSize(&structure),
                    .isFirst = field == 0,
                    .isLast = !isFlexible && endsAllAround(structure, field, address, layout),
                    .distance = 0};
}

/// The step to a variable's first member adds nothing, so it is folded away. Indexing that member shows its type.
std::optional<MemberPath> firstMemberOfVariable(GEPOperator &step, const DataLayout &layout) {
  Value *address = step.getPointerOperand();
  if (!isa<Constant>(address) || !step.getSourceElementType()->isArrayTy()) return std::nullopt;

  const LinearForm form = LinearForm::of(address, layout);
  const auto *variable = dyn_cast<GlobalVariable>(form.root);
  if (!variable) return std::nullopt;

  uint64_t offset = form.constant;
  for (Type *type = variable->getValueType(); type->isSized() && offset < layout.getTypeAllocSize(type);) {
    if (type->isArrayTy()) {
      type = type->getArrayElementType();
      offset %= layout.getTypeAllocSize(type);
      continue;
    }

    auto *structure = dyn_cast<StructType>(type);
    if (!structure) break;

    const StructLayout &fields = *layout.getStructLayout(structure);
    const unsigned field = fields.getElementContainingOffset(offset);
    offset -= fields.getElementOffset(field);
    type = structure->getElementType(field);

    // A structure without a name is the type of an initial value, and says nothing of members.
    if (type == step.getSourceElementType() && offset == 0 && field == 0 && !structure->isLiteral())
      return memberAt(*structure, field, *address, layout);
  }
  return std::nullopt;
}

bool stepsBackInBytes(const GEPOperator &step) {
  using namespace PatternMatch;
  if (!step.getSourceElementType()->isIntegerTy(8) || step.getNumIndices() != 1) return false;
  return match(step.getOperand(1), m_CombineOr(m_Negative(), m_Neg(m_Value())));
}

/// Only a member of at least this size can hold what the step takes the pointer for.
uint64_t viewOf(const GEPOperator &step, const DataLayout &layout) {
  if (!step.getSourceElementType()->isStructTy() || step.getNumIndices() == 0) return 0;
  const bool indexesSeveral = !PatternMatch::match(step.getOperand(1), PatternMatch::m_Zero());
  return layout.getTypeAllocSize(step.getSourceElementType()) + (indexesSeveral ? 1 : 0);
}

void advance(MemberPaths::Paths &paths, std::optional<int64_t> distance, uint64_t viewBytes) {
  erase_if(paths, [&](const MemberPath &path) { return !path.isParameter() && path.bytes < viewBytes; });
  for (MemberPath &path : paths) {
    path.viewBytes = std::max(path.viewBytes, viewBytes);
    path.distance = path.distance && distance ? std::optional(*path.distance + *distance) : std::nullopt;
  }
}

/// A member at a fixed distance can be placed from the pointer itself.
void rebaseOn(Value &pointer, MemberPath &path) {
  if (path.isParameter() || !path.distance) return;
  path.base = &pointer;
  path.offset = -*path.distance;
}

/// The stores to a local pointer variable whose address is not taken. None for any other memory.
SmallVector<StoreInst *> storesTo(Value &memory) {
  SmallVector<StoreInst *> stores;
  if (!isa<AllocaInst>(memory) || memory.hasNUsesOrMore(mostUses)) return {};

  for (User *user : memory.users()) {
    auto *store = dyn_cast<StoreInst>(user);
    if (store && store->getValueOperand() != &memory && mayHoldAddress(*store->getValueOperand()->getType()))
      stores.push_back(store);
    else if (!isa<LoadInst, LifetimeIntrinsic>(user))
      return {};
  }
  return stores;
}

/// For a store such as `++p`, what its steps take the pointer for. Nothing for any other.
std::optional<uint64_t> viewOfIncrement(const StoreInst &store, const DataLayout &layout) {
  uint64_t view = 0;
  const Value *value = store.getValueOperand();
  while (const auto *step = dyn_cast<GEPOperator>(value)) {
    if (stepsBackInBytes(*step)) return std::nullopt;
    view = std::max(view, viewOf(*step, layout));
    value = step->getPointerOperand();
  }

  const auto *load = dyn_cast<LoadInst>(value);
  if (!load || load->getPointerOperand() != store.getPointerOperand()) return std::nullopt;
  return view;
}

} // namespace

std::string memberName(const Value &address) {
  const StringRef name = address.getName();
  const auto *instruction = dyn_cast<Instruction>(&address);
  const ValueSymbolTable *names = instruction ? instruction->getFunction()->getValueSymbolTable() : nullptr;
  for (size_t length = name.find_last_not_of("0123456789") + 1; names && length < name.size(); ++length)
    if (names->lookup(name.take_front(length))) return name.take_front(length).str();
  return name.str();
}

MemberPaths::Paths MemberPaths::of(Value *pointer) {
  // The entry stays empty while the search is under way, which ends any cycle.
  if (const auto [entry, isNew] = known_.try_emplace(pointer); !isNew || depth_ == deepestSearch)
    return entry->second;

  ++depth_;
  Paths paths = find(pointer);
  --depth_;

  known_[pointer] = paths;
  return paths;
}

MemberPaths::Paths MemberPaths::find(Value *pointer) {
  if (auto *parameter = dyn_cast<Argument>(pointer)) {
    if (parameter->hasByValAttr() || isKernel(*parameter->getParent())) return {};
    return {{.base = parameter, .distance = 0}};
  }
  if (auto *step = dyn_cast<GEPOperator>(pointer)) return afterStep(*step, of(step->getPointerOperand()));
  if (auto *cast = dyn_cast<AddrSpaceCastOperator>(pointer)) return of(cast->getPointerOperand());
  // Arithmetic on the integer is not followed: that may rightly go from one member to another.
  if (Value *before = beforeAddressCast(pointer)) return of(before);
  if (auto *load = dyn_cast<LoadInst>(pointer)) return throughVariable(*load);
  if (auto *call = dyn_cast<CallInst>(pointer)) return throughCall(*call);
  return {};
}

MemberPaths::Paths MemberPaths::afterStep(GEPOperator &step, Paths paths) const {
  if (stepsBackInBytes(step) || !step.getType()->isPointerTy()) return {};
  if (const std::optional<MemberPath> first = firstMemberOfVariable(step, layout_)) paths.push_back(*first);

  APInt distance(layout_.getIndexTypeSizeInBits(step.getType()), 0);
  const bool isFixed = step.accumulateConstantOffset(layout_, distance);
  advance(paths, isFixed ? std::optional(distance.getSExtValue()) : std::nullopt, viewOf(step, layout_));

  const auto field = fieldReachedBy(step);
  if (!field) return paths;
  if (std::optional<MemberPath> member = memberAt(*field->first, field->second, step, layout_)) {
    member->name = memberName(step);
    paths.push_back(*member);
  }
  return paths;
}

bool MemberPaths::dominates(const Instruction &first, Instruction &second) {
  Function &function = *second.getFunction();
  return dominators_.try_emplace(&function, function).first->second.dominates(&first, &second);
}

/// Follows a variable that is set once, and after that is only stepped.
MemberPaths::Paths MemberPaths::throughVariable(LoadInst &load) {
  StoreInst *initial = nullptr;
  std::optional<uint64_t> steppedView;
  for (StoreInst *store : storesTo(*load.getPointerOperand())) {
    if (const std::optional<uint64_t> view = viewOfIncrement(*store, layout_)) {
      steppedView = std::max(steppedView.value_or(0), *view);
      continue;
    }
    if (initial) return {};
    initial = store;
  }
  if (!initial) return {};

  Paths paths = of(initial->getValueOperand());
  if (steppedView) advance(paths, std::nullopt, *steppedView);

  // The base that the load sees must be the one from which the variable was last set.
  erase_if(paths, [&](const MemberPath &path) {
    const auto *base = dyn_cast<Instruction>(path.base);
    return base && !path.distance &&
           (base->getParent() != initial->getParent() || !dominates(*initial, load));
  });
  for (MemberPath &path : paths) rebaseOn(load, path);
  return paths;
}

/// Follows a function that returns a place in what it was given, as an accessor does.
MemberPaths::Paths MemberPaths::throughCall(CallInst &call) {
  Function *callee = call.getCalledFunction();
  if (!callee || callee->isDeclaration()) return {};

  Value *result = nullptr;
  for (BasicBlock &block : *callee) {
    auto *exit = dyn_cast<ReturnInst>(block.getTerminator());
    if (!exit) continue;
    if (result) return {};
    result = exit->getReturnValue();
  }
  if (!result) return {};

  const auto argumentFor = [&](const MemberPath &parameter) {
    assert(parameter.isParameter());
    return call.getArgOperand(cast<Argument>(parameter.base)->getArgNo());
  };

  Paths paths;
  for (MemberPath inner : of(result)) {
    if (inner.isParameter()) {
      // The result stays in whatever members the argument is in.
      Paths outer = of(argumentFor(inner));
      advance(outer, inner.distance, inner.viewBytes);
      paths.append(outer);
    } else if (inner.distance || isa<Constant>(inner.base)) {
      paths.push_back(inner);
    } else if (const Paths toBase = of(inner.base);
               !toBase.empty() && toBase[0].isParameter() && toBase[0].distance) {
      // The member's start is a value of the callee's, so it is given as a distance from the argument.
      inner.base = argumentFor(toBase[0]);
      inner.offset += *toBase[0].distance;
      paths.push_back(inner);
    }
  }

  for (MemberPath &path : paths) rebaseOn(call, path);
  return paths;
}

} // namespace parapet::passes
