#include "passes/bounds/linear_form.h"

#include "passes/bounds/overflows.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/Regex.h>

#include <numeric>

using namespace llvm;

namespace parapet::passes {
namespace {

/// These keep the analysis linear in the size of a function. In unreachable code a pointer may even be its own base.
constexpr unsigned mostSteps = 256;
constexpr unsigned mostChoices = 64;

uint64_t magnitude(uint64_t value) { return int64_t(value) < 0 ? -value : value; }

bool addStep(LinearForm &form, const GEPOperator &step, const DataLayout &layout) {
  SmallMapVector<Value *, APInt, 4> indices;
  APInt constant(64, 0);
  if (step.getType()->isVectorTy() || layout.getIndexTypeSizeInBits(step.getType()) != 64 ||
      !step.collectOffset(layout, 64, indices, constant))
    return false;

  form.constant += constant.getZExtValue();
  for (const auto &[index, scale] : indices) form.add(LinearForm::of(index, layout), scale.getZExtValue());
  return true;
}

bool isAnchor(const Value &value) {
  const auto *call = dyn_cast<CallInst>(&value);
  return isa<Argument, GlobalVariable, AllocaInst, LoadInst>(value) ||
         (call && !call->isInlineAsm() && !isa<IntrinsicInst>(call));
}

} // namespace

Value *beforeAddressCast(Value *value) {
  // Many libraries make a shared address with assembly of their own.
  static const Regex toShared(
      R"(^([[:space:]{]*(\.reg|cvta\.to\.shared\.u64|cvt\.u32\.u64)[^;]*;)+[[:space:]}]*$)");
  if (auto *call = dyn_cast<CallInst>(value); call && call->isInlineAsm()) {
    const bool isCast = call->arg_size() == 1 && mayHoldAddress(*call->getType()) &&
                        toShared.match(cast<InlineAsm>(call->getCalledOperand())->getAsmString());
    return isCast ? call->getArgOperand(0) : nullptr;
  }

  const unsigned opcode = Operator::getOpcode(value);
  if (opcode != Instruction::PtrToInt && opcode != Instruction::Trunc && opcode != Instruction::ZExt)
    return nullptr;
  return mayHoldAddress(*value->getType()) ? cast<User>(value)->getOperand(0) : nullptr;
}

LinearForm LinearForm::of(Value *value, const DataLayout &layout) {
  LinearForm form;
  if (const auto *number = dyn_cast<ConstantInt>(value); number && number->getBitWidth() <= 64) {
    form.constant = number->getSExtValue();
    return form;
  }
  if (!value->getType()->isPointerTy()) {
    form.terms[value] = 1;
    return form;
  }

  for (unsigned steps = 0; steps < mostSteps; ++steps) {
    if (const auto *step = dyn_cast<GEPOperator>(value)) {
      if (!addStep(form, *step, layout)) break;
    } else if (!isa<AddrSpaceCastOperator>(value) && !isOverflowMark(*value)) {
      break;
    }
    value = cast<User>(value)->getOperand(0);
  }
  form.root = value;
  return form;
}

LinearForm LinearForm::ofAddress(Value *value, const DataLayout &layout) {
  Value *pointer = value;
  for (unsigned steps = 0; steps < mostSteps && beforeAddressCast(pointer); ++steps)
    pointer = beforeAddressCast(pointer);
  return of(pointer->getType()->isPointerTy() ? pointer : value, layout);
}

void LinearForm::add(const LinearForm &other, uint64_t factor) {
  constant += other.constant * factor;
  unknownScale = std::gcd(unknownScale, magnitude(other.unknownScale * factor));
  for (const auto &[value, scale] : other.terms) terms[value] += scale * factor;
  terms.remove_if([](const auto &term) { return term.second == 0; });
}

uint64_t LinearForm::stride() const {
  uint64_t result = unknownScale;
  for (const auto &[value, scale] : terms) result = std::gcd(result, magnitude(scale));
  return result;
}

std::optional<LinearForm> LinearForm::distanceFrom(const LinearForm &start) const {
  if (root != start.root) return std::nullopt;

  LinearForm distance = *this;
  distance.root = nullptr;
  distance.add(start, -uint64_t{1});
  return distance;
}

bool LinearForm::equals(const LinearForm &other) const {
  const std::optional<LinearForm> distance = distanceFrom(other);
  return distance && distance->isConstant() && distance->constant == 0;
}

std::optional<Anchoring> anchoringOf(const LinearForm &pointer, const DataLayout &layout, const Value *stop) {
  if (!pointer.root) return std::nullopt;

  Anchoring result{.period = pointer.stride()};
  // For each value, how far past it the pointer is. Where two ways to it disagree, the difference is a period.
  SmallMapVector<Value *, uint64_t, 8> distances;
  distances[pointer.root] = pointer.constant;
  const auto agree = [&](uint64_t a, uint64_t b) {
    result.period = std::gcd(result.period, magnitude(a - b));
  };

  for (size_t next = 0; next < distances.size(); ++next) {
    const auto [value, distance] = distances.begin()[next];
    if (isa<UndefValue, ConstantPointerNull>(value)) continue;

    if (value == stop || isAnchor(*value)) {
      if (result.anchors.empty()) result.offset = int64_t(distance);
      agree(result.offset, distance);
      result.anchors.insert(value);
      continue;
    }

    if (!isa<PHINode, SelectInst>(value) || next == mostChoices) return std::nullopt;

    for (Value *choice : drop_begin(cast<User>(value)->operand_values(), isa<SelectInst>(value) ? 1 : 0)) {
      const LinearForm form = LinearForm::of(choice, layout);
      result.period = std::gcd(result.period, form.stride());

      const uint64_t fromRoot = distance + form.constant;
      const uint64_t known = distances.try_emplace(form.root, fromRoot).first->second;
      agree(known, fromRoot);
    }
  }

  if (result.anchors.empty()) return std::nullopt;
  return result;
}

} // namespace parapet::passes
