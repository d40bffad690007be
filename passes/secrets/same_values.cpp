#include "passes/secrets/same_values.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace parapet::passes {
namespace {

/// It gives up after so many steps, since values may be in cycles.
class Comparison {
public:
  bool areSame(const Value *one, const Value *other) {
    if (one == other) return true;
    if (stepsLeft_ == 0) return false;
    --stepsLeft_;

    if (isa<PHINode>(other)) std::swap(one, other);
    if (const auto *phi = dyn_cast<PHINode>(one))
      return all_of(phi->incoming_values(),
                    [&](const Value *each) { return each == phi || areSame(each, other); });

    const auto *first = dyn_cast<Instruction>(one);
    const auto *second = dyn_cast<Instruction>(other);
    if (!first || !second || !isPure(*first) || !first->isSameOperationAs(second)) return false;
    return all_of(zip(first->operand_values(), second->operand_values()),
                  [&](const auto &pair) { return areSame(std::get<0>(pair), std::get<1>(pair)); });
  }

private:
  static bool isPure(const Instruction &instruction) {
    if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
      return call->doesNotAccessMemory() && !call->isConvergent();
    return isa<BinaryOperator, CastInst, GetElementPtrInst, CmpInst, SelectInst>(instruction);
  }

  unsigned stepsLeft_ = 64;
};

} // namespace

bool areSame(const Value *one, const Value *other) { return Comparison().areSame(one, other); }

bool choosesNothing(const PHINode &phi) {
  return all_of(phi.incoming_values(),
                [&](const Value *each) { return areSame(each, phi.getIncomingValue(0)); });
}

} // namespace parapet::passes
