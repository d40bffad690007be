#include "passes/secrets/places.h"

#include "passes/bounds/origins.h"
#include "passes/bounds/overflows.h"
#include "passes/support/copies.h"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include <cassert>

using namespace llvm;
using namespace llvm::NVPTXAS;

namespace parapet::passes {
namespace {

using abi::BytePattern;
using abi::SecretInput;

constexpr int64_t far = BytePattern::far;
constexpr int64_t pointerBytes = 8;

bool mayHoldPointer(const Type &type) {
  return mayHoldAddress(*type.getScalarType()) || type.isAggregateType();
}

void unite(Places &into, const Places &more) {
  for (const Place &place : more) {
    auto *known = find_if(into, [&](const Place &each) { return each.object == place.object; });
    if (known == into.end()) {
      into.push_back(place);
      continue;
    }
    if (!known->bytes.surelyContains(place.bytes)) known->bytes = known->bytes.joined(place.bytes);
    if (known->member != place.member) known->member = BytePattern::everything();
  }
}

Places moved(Places places, const BytePattern &offsets) {
  for (Place &place : places) place.bytes = place.bytes.plus(offsets);
  return places;
}

Places anywhereIn(Places places) {
  for (Place &place : places) place.bytes = BytePattern::everything();
  return places;
}

/// The same runs, continued without end on each side on which they reach beyond `before`.
BytePattern openEnded(const BytePattern &grown, const BytePattern &before) {
  const int64_t step = std::max<int64_t>(grown.period, 1);
  const int64_t distance = (2 * far / step + 1) * step;
  return BytePattern::runs(grown.start - (grown.start < before.start ? distance : 0),
                           grown.lastStart() + (grown.end() > before.end() ? distance : 0), grown.period,
                           grown.bytes);
}

ConstantRange signedRangeOf(Value &index, ScalarEvolution *evolution) {
  const unsigned bits = index.getType()->getScalarSizeInBits();
  ConstantRange range = computeConstantRange(&index, true);
  if (evolution && evolution->isSCEVable(index.getType()) && index.getType()->isIntegerTy())
    range = range.intersectWith(evolution->getSignedRange(evolution->getSCEV(&index)), ConstantRange::Signed);
  return range.isEmptySet() || bits > 64 ? ConstantRange::getFull(64) : range;
}

} // namespace

PlaceAnalysis::PlaceAnalysis(const std::deque<Frame> &frames, const EffectAnalysis &effects,
                             FunctionAnalysisManager &analyses)
    : effects_(effects), analyses_(analyses), layout_(frames.front().function->getDataLayout()) {
  addObject({.space = ADDRESS_SPACE_GLOBAL, .input = SecretInput{}, .isMany = true});
  start(frames.front());

  // Only when nothing grows any more is it known which addresses lead nowhere. A second round follows those.
  for (const bool settled : {false, true}) {
    settled_ = settled;
    do {
      changed_ = false;
      for (const Frame &frame : frames)
        for (Instruction &instruction : instructions(*frame.function)) visit(frame, instruction);
    } while (changed_);
  }
}

unsigned PlaceAnalysis::addObject(MemoryObject object) {
  if (object.input) object.inputIndex = inputs_++;
  objects_.push_back(std::move(object));
  return objects_.size() - 1;
}

unsigned PlaceAnalysis::addVariable(const GlobalVariable &variable) {
  const unsigned space = variable.getAddressSpace();
  if (space != ADDRESS_SPACE_SHARED)
    return addObject(
        {.space = space,
         .input = SecretInput{.kind = SecretInput::Variable, .variable = variable.getName().str()},
         .isConstant = variable.isConstant() && variable.hasDefinitiveInitializer()});
  if (!variable.isDeclaration()) return addObject({space});

  if (!dynamicShared_) dynamicShared_ = addObject({space});
  return *dynamicShared_;
}

unsigned PlaceAnalysis::pointeeOf(const Place &holder) {
  constexpr unsigned deepest = 4;
  const MemoryObject &parent = objects_[holder.object];
  if (holder.object == elsewhere || parent.depth == deepest) return elsewhere;

  const auto [entry, isNew] = pointees_.try_emplace({holder.object, holder.bytes});
  if (isNew)
    entry->second = addObject(
        {.space = ADDRESS_SPACE_GLOBAL,
         .input =
             SecretInput{.kind = SecretInput::Pointee, .index = parent.inputIndex, .pointers = holder.bytes},
         .isMany = parent.isMany || holder.bytes.span() > pointerBytes,
         .depth = parent.depth + 1});
  return entry->second;
}

void PlaceAnalysis::start(const Frame &kernel) {
  for (const Argument &argument : kernel.function->args()) {
    const unsigned own =
        addObject({.space = ADDRESS_SPACE_PARAM,
                   .input = SecretInput{.kind = SecretInput::Argument, .index = argument.getArgNo()}});
    arguments_.push_back(own);

    const Type &type = *argument.getType();
    const unsigned space = type.isPointerTy() ? type.getPointerAddressSpace() : ADDRESS_SPACE_GENERIC;
    if (argument.hasByValAttr()) {
      grow({&kernel, &argument}, {{own, {}}});
    } else if (space == ADDRESS_SPACE_SHARED) {
      grow({&kernel, &argument}, {{addObject({space}), {}}});
    } else if (type.isPointerTy() || type.isIntegerTy(64) || type.isTargetExtTy()) {
      const unsigned pointee = pointeeOf({own, {0, pointerBytes}});
      if (space == ADDRESS_SPACE_CONST) objects_[pointee].space = space;
      grow({&kernel, &argument}, {{pointee, {}}});
    }
  }
}

Places PlaceAnalysis::of(const Frame &frame, const Value *pointer) {
  if (const auto *variable = dyn_cast<GlobalVariable>(pointer)) {
    if (!variables_.contains(variable)) variables_[variable] = addVariable(*variable);
    return {{variables_[variable], {}}};
  }
  if (isa<ConstantExpr, ConstantAggregate>(pointer)) return computedBy(frame, *cast<User>(pointer));

  const auto found = values_.find({&frame, pointer});
  return found == values_.end() || isa<Constant>(pointer) ? Places() : found->second.places;
}

Places PlaceAnalysis::touchedBy(const Frame &frame, const MemoryEffect &effect) {
  Places places;
  for (const Use *operand : effect.address) unite(places, of(frame, operand->get()));

  const bool isOnChip = effect.space == ADDRESS_SPACE_SHARED || effect.space == ADDRESS_SPACE_LOCAL;
  if (isOnChip)
    erase_if(places, [&](const Place &place) { return objects_[place.object].space != effect.space; });

  if (places.empty() && settled_) {
    if (!isOnChip) return {{elsewhere, BytePattern::everything()}};
    if (effect.space == ADDRESS_SPACE_SHARED && !dynamicShared_) dynamicShared_ = addObject({effect.space});

    for (const auto &[index, object] : enumerate(objects_))
      if (object.space == effect.space) places.push_back({unsigned(index), {}});
    return anywhereIn(places);
  }
  if (!effect.exact) return anywhereIn(places);

  for (Place &place : places) place.bytes = place.bytes.shifted(effect.offset).widened(effect.bytes);

  const auto isFixed = [&](const Place &place) {
    return place.bytes.span() == effect.bytes && effect.bytes < far;
  };
  if (all_of(places, isFixed)) return places;

  // An index into a member array stays in that, however little is known of the index.
  Use &pointer = *effect.address.front();
  if (isa<LoadInst, StoreInst, AtomicRMWInst, MemIntrinsic>(pointer.getUser()))
    places = withMembers(frame, pointer, places);
  for (Place &place : places)
    if (!place.member.surelyContains(place.bytes) && place.member.bytes < std::min(place.bytes.span(), far))
      place.bytes = place.member;
  return places;
}

Places PlaceAnalysis::withMembers(const Frame &frame, Use &pointer, Places places) {
  if (places.empty() || !pointer->getType()->isPointerTy()) return places;

  const MemberRecords &records = members_.try_emplace(frame.function, *frame.function).first->second;
  for (const Confinement &member : records.confinementsOf(pointer, true)) {
    if (member.isParameter() || !member.start.root || member.start.unknownScale != 0) continue;

    for (const Place &start : moved(of(frame, member.start.root), offsetsOf(member.start, frame.function))) {
      const BytePattern whole = start.bytes.widened(int64_t(member.bytes));
      for (Place &place : places)
        if (place.object == start.object && whole.bytes < place.member.bytes) place.member = whole;
    }
  }
  return places;
}

std::vector<CopyPiece> PlaceAnalysis::piecesOf(const Frame &frame, const Effects &copy, int64_t pieceBytes) {
  constexpr int64_t mostPieces = 256;
  assert(copy.memory.size() == 2 && "a copy has a destination and a source");
  MemoryEffect to = copy.memory[0];
  MemoryEffect from = copy.memory[1];
  const int64_t bytes = to.bytes;
  if (bytes >= far) return {{touchedBy(frame, to), touchedBy(frame, from)}};

  const auto step = int64_t(alignTo(divideCeil(bytes, mostPieces), pieceBytes));
  std::vector<CopyPiece> pieces;
  for (int64_t offset = 0; offset < bytes; offset += step) {
    for (MemoryEffect *side : {&to, &from}) {
      side->offset = offset;
      side->bytes = std::min(step, bytes - offset);
    }
    pieces.push_back({touchedBy(frame, to), touchedBy(frame, from)});
  }
  return pieces;
}

std::vector<CopyPiece> PlaceAnalysis::piecesOf(const Frame &frame, StoreInst &store) {
  constexpr int64_t mostPieces = 512;
  auto *load = dyn_cast<LoadInst>(store.getValueOperand());
  if (!load || load->getType()->isPtrOrPtrVectorTy()) return {};

  // The two addresses must differ only in their roots, and by a constant.
  const LinearForm to = LinearForm::of(store.getPointerOperand(), layout_);
  LinearForm from = LinearForm::of(load->getPointerOperand(), layout_);
  const Value *variable = to.root;
  const Value *source = from.root;
  from.root = to.root;
  const std::optional<LinearForm> distance = from.distanceFrom(to);
  if (to.terms.empty() || !distance || !distance->isConstant()) return {};

  const uint64_t size =
      isa<GlobalVariable, AllocaInst>(variable) ? fixedSizeOf(*variable, layout_).value_or(0) : 0;
  const auto step = int64_t(store.getAlign().value());
  if (int64_t(size) > mostPieces * step) return {};

  const Places written = touchedBy(frame, effects_.of(store).memory.front());
  const Places sources = of(frame, source);
  if (written.size() != 1 || sources.empty()) return {};

  std::vector<CopyPiece> pieces;
  for (int64_t offset = 0; offset < int64_t(size); offset += step)
    if (const BytePattern bytes{offset, step}; bytes.mayOverlap(written.front().bytes))
      pieces.push_back(
          {{{written.front().object, bytes}}, moved(sources, bytes.shifted(int64_t(distance->constant)))});
  return pieces;
}

Places PlaceAnalysis::pointersIn(const Places &holders) {
  Places found;
  for (const Place &holder : holders) {
    const MemoryObject &object = objects_[holder.object];
    if (object.input) unite(found, {{pointeeOf(holder), {}}});
    if (object.input && object.space != ADDRESS_SPACE_PARAM) unite(found, storedInInputs_.places);

    for (const auto &[bytes, pointers] : stored_[holder.object])
      if (bytes.mayOverlap(holder.bytes)) unite(found, pointers.places);
  }
  return found;
}

void PlaceAnalysis::grow(GrowingPlaces &known, const Places &more) {
  constexpr unsigned mostObjects = 16, exactGrowth = 2;
  for (Place place : more) {
    const auto isSameObject = [&](const Place &each) { return each.object == place.object; };
    // A sum of many loaded words is no pointer, and would cost quadratic time.
    if (known.places.size() >= mostObjects && objects_[place.object].input &&
        none_of(known.places, isSameObject))
      place = {elsewhere, BytePattern::everything()};

    auto *same = find_if(known.places, isSameObject);
    if (same == known.places.end()) {
      known.places.push_back(place);
      changed_ = true;
      continue;
    }

    if (same->member != place.member && same->member != BytePattern::everything()) {
      same->member = BytePattern::everything();
      changed_ = true;
    }
    if (same->bytes.surelyContains(place.bytes)) continue;

    // Bytes that keep growing get an open end, and at last cover everything, so that the analysis ends.
    BytePattern grown = same->bytes.joined(place.bytes);
    ++known.growth;
    if (known.growth > exactGrowth) grown = openEnded(grown, same->bytes);
    if (known.growth > 8 * mostObjects) grown = {-2 * far, 8 * far};
    changed_ |= same->bytes != grown;
    same->bytes = grown;
  }
}

void PlaceAnalysis::grow(Instance value, const Places &more) {
  if (!more.empty()) grow(values_[value], more);
}

void PlaceAnalysis::store(const Places &holders, const Places &pointers) {
  if (pointers.empty()) return;

  for (const Place &holder : holders) {
    const MemoryObject &object = objects_[holder.object];
    const bool isInput = object.input && object.space != ADDRESS_SPACE_PARAM;
    grow(isInput ? storedInInputs_ : stored_[holder.object][holder.bytes], pointers);
  }
}

void PlaceAnalysis::visit(const Frame &frame, Instruction &instruction) {
  const Instance result{&frame, &instruction};
  if (auto *call = dyn_cast<CallBase>(&instruction)) {
    visitCall(frame, *call);
  } else if (isa<AllocaInst>(instruction)) {
    if (!values_.contains(result))
      grow(result, {{addObject({.space = ADDRESS_SPACE_LOCAL, .owner = &frame}), {}}});
  } else if (const auto *exit = dyn_cast<ReturnInst>(&instruction)) {
    if (exit->getReturnValue()) grow({&frame, frame.function}, of(frame, exit->getReturnValue()));
  } else if (isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    const Places holders = touchedBy(frame, effects_.of(instruction).memory.front());
    if (mayHoldPointer(*instruction.getType())) grow(result, loadedBy(instruction, holders));
    if (isa<LoadInst>(instruction)) return;

    // A word that is only moved from one buffer to another is taken for a number.
    const Value *value =
        instruction.getOperand(isa<StoreInst>(instruction) ? 0 : instruction.getNumOperands() - 1);
    const auto isInput = [&](const Place &place) { return objects_[place.object].input.has_value(); };
    if (value->getType()->isPtrOrPtrVectorTy() || isa<PtrToIntOperator>(value) || !all_of(holders, isInput))
      store(holders, of(frame, value));
  } else if (mayHoldPointer(*instruction.getType())) {
    grow(result, computedBy(frame, instruction));
  }
}

Places PlaceAnalysis::loadedBy(const Instruction &load, const Places &holders) {
  const Type &type = *load.getType()->getScalarType();
  const auto passesItOn = [](const User *user) { return isa<IntToPtrInst, StoreInst, CallBase>(user); };
  if (!type.isIntegerTy() || (type.isIntegerTy(64) && any_of(load.users(), passesItOn)))
    return pointersIn(holders);

  Places found;
  for (const Place &holder : holders) {
    if (objects_[holder.object].input && type.isIntegerTy(64)) unite(found, {{elsewhere, {}}});

    for (const auto &[bytes, pointers] : stored_[holder.object])
      if (bytes.mayOverlap(holder.bytes) && (type.isIntegerTy(64) || bytes.bytes != pointerBytes))
        unite(found, pointers.places);
  }
  return found;
}

void PlaceAnalysis::visitCall(const Frame &frame, CallBase &call) {
  const Instance result{&frame, &call};
  for (const Frame *callee : frame.calledBy(call)) {
    for (const auto &[parameter, argument] : zip(callee->function->args(), call.args()))
      grow({callee, &parameter}, withMembers(frame, argument, of(frame, argument)));
    grow(result, values_.lookup({callee, callee->function}).places);
  }
  if (!frame.calledBy(call).empty()) return;

  const Effects effects = effects_.of(call);
  if (isa<MemTransferInst>(call)) {
    for (const CopyPiece &piece : piecesOf(frame, effects, pointerBytes)) {
      const bool staysInInputs =
          all_of(piece.to, [&](const Place &place) { return objects_[place.object].input.has_value(); });
      if (!staysInInputs) store(piece.to, pointersIn(piece.from));
    }
    return;
  }

  Places passed;
  for (const Use &argument : call.args())
    if (!effects.isAddress(argument) || effects.isForeignCall) unite(passed, of(frame, argument));

  for (const MemoryEffect &effect : effects.memory) {
    const Places holders = touchedBy(frame, effect);
    if (effect.reads && mayHoldPointer(*call.getType())) grow(result, loadedBy(call, holders));
    if (effect.writes && !isa<MemSetInst>(call)) store(holders, passed);
  }

  if (!mayHoldPointer(*call.getType())) return;

  const bool isSameAddress = copiedBy(call) || isOverflowMark(call) || beforeAddressCast(&call);
  grow(result, isSameAddress ? of(frame, call.getArgOperand(0)) : anywhereIn(passed));
  if (call.getType()->isPointerTy() && (effects.isForeignCall || (settled_ && !values_.contains(result))))
    grow(result, {{elsewhere, {}}});
}

Places PlaceAnalysis::computedBy(const Frame &frame, const User &operation) {
  if (const auto *step = dyn_cast<GEPOperator>(&operation)) {
    const auto [offsets, isNew] = steps_.try_emplace(step, BytePattern::everything());
    LinearForm sum;
    SmallMapVector<Value *, APInt, 4> indices;
    const unsigned bits = layout_.getIndexTypeSizeInBits(step->getType());
    if (APInt constant(bits, 0); isNew && step->collectOffset(layout_, bits, indices, constant)) {
      sum.constant = constant.getSExtValue();
      for (const auto &[index, scale] : indices) sum.terms[index] = scale.getSExtValue();
      offsets->second = offsetsOf(sum, isa<Instruction>(step) ? frame.function : nullptr);
    }

    const BytePattern distance = offsets->second;
    if (!isa<ConstantPointerNull>(step->getPointerOperand()))
      return moved(of(frame, step->getPointerOperand()), distance);
  }

  Places places;
  for (const Value *operand : operation.operand_values()) unite(places, of(frame, operand));

  switch (Operator::getOpcode(&operation)) {
  case Instruction::IntToPtr:
    if (places.empty() && settled_) places.push_back({elsewhere, {}});
    return places;
  case Instruction::Add:
    if (const auto *distance = dyn_cast<ConstantInt>(operation.getOperand(1)))
      return moved(places, {std::clamp(distance->getSExtValue(), -far, far)});
    // A number that has been loaded is no pointer, if it is added to one.
    if (places.size() > 1) erase_if(places, [](const Place &place) { return place.object == elsewhere; });
    return anywhereIn(places);
  case Instruction::Sub:
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor:
  case Instruction::GetElementPtr: return anywhereIn(places);
  default: return isa<BinaryOperator>(operation) ? Places() : places;
  }
}

BytePattern PlaceAnalysis::offsetsOf(const LinearForm &sum, Function *function) {
  const auto clamped = [](__int128 offset, int64_t step) {
    return int64_t(std::clamp<__int128>(offset, -far / step * step, far / step * step));
  };

  BytePattern offsets{std::clamp(int64_t(sum.constant), -far, far)};
  for (const auto &[index, factor] : sum.terms) {
    const auto scale = int64_t(factor);
    if (scale == 0) continue;
    if (scale < -far || scale > far) return BytePattern::everything();

    ScalarEvolution *evolution =
        function ? &analyses_.getResult<ScalarEvolutionAnalysis>(*function) : nullptr;
    const ConstantRange range = signedRangeOf(*index, evolution);
    const unsigned zeros = std::min(computeKnownBits(index, layout_).countMinTrailingZeros(), 16U);
    const int64_t step = std::abs(scale) << zeros;

    // The ends of the range need not be multiples of the step.
    const __int128 lowest =
        __int128(range.getSignedMin().getSExtValue() >> zeros) * (int64_t{1} << zeros) * scale;
    const __int128 highest =
        __int128(range.getSignedMax().getSExtValue() >> zeros) * (int64_t{1} << zeros) * scale;
    offsets = offsets.plus(BytePattern::runs(clamped(std::min(lowest, highest), step),
                                             clamped(std::max(lowest, highest), step), step, 1));
  }
  return offsets;
}

} // namespace parapet::passes
