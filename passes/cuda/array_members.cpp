#include "passes/cuda/array_members.h"

#include "abi/array_members.h"
#include "passes/support/annotations.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

struct ArrayMember {
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t structureBytes = 0;
  StringRef name;
};

std::optional<ArrayMember> memberAnnotatedBy(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || call->getIntrinsicID() != Intrinsic::ptr_annotation) return std::nullopt;

  SmallVector<StringRef> words;
  annotationText(call->getArgOperand(1)).split(words, ' ');
  ArrayMember member{.name = words.back()};
  if (words.size() != 5 || words[0] != StringRef(abi::arrayMemberAnnotation) ||
      !to_integer(words[1], member.offset) || !to_integer(words[2], member.bytes) ||
      !to_integer(words[3], member.structureBytes))
    return std::nullopt;
  return member;
}

/// For a first member. The single byte keeps the rest of the structure from being taken for padding.
StructType *structureAround(const ArrayMember &member, LLVMContext &context) {
  assert(member.offset == 0 && member.bytes < member.structureBytes);
  const std::string name =
      ("parapet.first." + Twine(member.bytes) + "." + Twine(member.structureBytes)).str();
  if (StructType *known = StructType::getTypeByName(context, name)) return known;

  Type *byte = Type::getInt8Ty(context);
  return StructType::create({ArrayType::get(byte, member.bytes), byte,
                             ArrayType::get(byte, member.structureBytes - member.bytes - 1)},
                            name);
}

Value *stepTo(const ArrayMember &member, Instruction &annotation) {
  Value *address = annotation.getOperand(0);
  if (!isa<Constant>(address) || member.structureBytes <= member.bytes) return address;

  IRBuilder<> builder(&annotation);
  if (member.offset != 0) {
    if (!isa<GEPOperator>(address)) return address;
    return builder.Insert(cast<ConstantExpr>(address)->getAsInstruction(), member.name);
  }

  auto *step = GetElementPtrInst::CreateInBounds(structureAround(member, annotation.getContext()), address,
                                                 {builder.getInt32(0), builder.getInt32(0)});
  return builder.Insert(step, member.name);
}

} // namespace

PreservedAnalyses RestoreMemberStepsPass::run(Module &module, ModuleAnalysisManager &) {
  SetVector<GlobalVariable *> texts;
  for (Function &function : module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      const std::optional<ArrayMember> member = memberAnnotatedBy(instruction);
      if (!member) continue;

      for (const unsigned textOrFile : {1, 2})
        texts.insert(cast<GlobalVariable>(instruction.getOperand(textOrFile)->stripPointerCasts()));
      instruction.replaceAllUsesWith(stepTo(*member, instruction));
      instruction.eraseFromParent();
    }

  for (GlobalVariable *text : texts) {
    text->removeDeadConstantUsers();
    if (text->use_empty()) text->eraseFromParent();
  }
  return preservedUnless(!texts.empty());
}

} // namespace parapet::passes
