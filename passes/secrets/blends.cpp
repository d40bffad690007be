#include "passes/secrets/blends.h"

#include "passes/secrets/marks.h"

#include <llvm/ADT/SetVector.h>

using namespace llvm;

namespace parapet::passes {

bool choosesLoadedValue(const SelectInst &choice) {
  const Type &type = *choice.getType();
  if (type.isPtrOrPtrVectorTy() || type.isAggregateType()) return false;

  constexpr size_t mostSteps = 256;
  SmallSetVector<const Value *, 16> reached;
  reached.insert(choice.getTrueValue());
  reached.insert(choice.getFalseValue());
  for (size_t next = 0; next < reached.size(); ++next) {
    const auto *instruction = dyn_cast<Instruction>(reached[next]);
    if (!instruction) continue;
    if (instruction->mayReadFromMemory() || next == mostSteps) return true;
    reached.insert_range(instruction->operand_values());
  }
  return false;
}

void blend(SelectInst &choice) {
  IRBuilder<> builder(&choice);
  Type *type = choice.getType();
  Type *element = builder.getIntNTy(type->getScalarSizeInBits());
  const auto maskOf = [&](Value *condition) {
    return builder.CreateSExtOrTrunc(opaqueCopy(builder, builder.CreateSExt(condition, builder.getInt32Ty())),
                                     element);
  };

  Value *condition = choice.getCondition();
  Value *mask = nullptr;
  Type *bits = type->getWithNewType(element);
  if (const auto *conditions = dyn_cast<FixedVectorType>(condition->getType())) {
    mask = PoisonValue::get(bits);
    for (unsigned i = 0; i < conditions->getNumElements(); ++i)
      mask = builder.CreateInsertElement(mask, maskOf(builder.CreateExtractElement(condition, i)), i);
  } else {
    mask = maskOf(condition);
    if (const auto *vector = dyn_cast<VectorType>(type))
      mask = builder.CreateVectorSplat(vector->getElementCount(), mask);
  }

  // The value that is not chosen may be poison.
  Value *one = builder.CreateFreeze(builder.CreateBitCast(choice.getTrueValue(), bits));
  Value *other = builder.CreateFreeze(builder.CreateBitCast(choice.getFalseValue(), bits));
  Value *result = builder.CreateXor(other, builder.CreateAnd(builder.CreateXor(one, other), mask));
  choice.replaceAllUsesWith(builder.CreateBitCast(result, type));
  choice.eraseFromParent();
}

} // namespace parapet::passes
