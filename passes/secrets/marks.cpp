#include "passes/secrets/marks.h"

#include "abi/secrets.h"
#include "passes/secrets/annotations.h"
#include "passes/support/calls.h"
#include "passes/support/copies.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <cassert>

using namespace llvm;

namespace parapet::passes {
namespace {

// The called functions have these attributes, and so has a marked variable the second.
constexpr StringLiteral valueAttribute = "parapet-secret-value";
constexpr StringLiteral memoryAttribute = "parapet-secret-memory";
constexpr StringLiteral declassifyAttribute = "parapet-declassify";

Function *declareMark(Module &module, StringRef attribute, StringRef text, Type *result, Type *parameter) {
  const std::string name = formatv("{0} {1} {2}", attribute, text, *parameter);
  auto *function = cast<Function>(module.getOrInsertFunction(name, result, parameter).getCallee());
  function->addFnAttr(attribute, text);
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setNoSync();
  return function;
}

std::optional<StringRef> attributeOfCallee(const Value &value, StringRef attribute) {
  const auto *call = dyn_cast<CallInst>(&value);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  if (!callee || !callee->isDeclaration() || !callee->hasFnAttribute(attribute)) return std::nullopt;
  return callee->getFnAttribute(attribute).getValueAsString();
}

/// Passes each part of a value that fits in a register through a copy.
Value *copyParts(IRBuilder<> &builder, Value *value, StringRef attribute, StringRef text) {
  Type *type = value->getType();
  const auto copy = [&](Value *part) { return copyParts(builder, part, attribute, text); };

  if (type->isAggregateType()) {
    const uint64_t count = type->isStructTy() ? type->getStructNumElements() : type->getArrayNumElements();
    Value *result = PoisonValue::get(type);
    for (unsigned i = 0; i < count; ++i)
      result = builder.CreateInsertValue(result, copy(builder.CreateExtractValue(value, i)), i);
    return result;
  }
  if (const auto *vector = dyn_cast<FixedVectorType>(type)) {
    Value *result = PoisonValue::get(type);
    for (unsigned i = 0; i < vector->getNumElements(); ++i)
      result = builder.CreateInsertElement(result, copy(builder.CreateExtractElement(value, i)), i);
    return result;
  }

  Module &module = *builder.GetInsertBlock()->getModule();
  const unsigned bits = module.getDataLayout().getTypeSizeInBits(type);
  Type *integer = builder.getIntNTy(bits);
  if (type != integer && !type->isPointerTy())
    return builder.CreateBitOrPointerCast(copy(builder.CreateBitOrPointerCast(value, integer)), type);
  if (bits > 64) {
    auto *limbs = FixedVectorType::get(builder.getInt64Ty(), divideCeil(bits, 64));
    Type *whole = builder.getIntNTy(alignTo(bits, 64));
    Value *copied = copy(builder.CreateBitCast(builder.CreateZExt(value, whole), limbs));
    return builder.CreateTrunc(builder.CreateBitCast(copied, whole), type);
  }

  Function *function = declareMark(module, attribute, text, type, type);
  function->setDoesNotAccessMemory();
  function->addFnAttr(copyAttribute);
  return builder.CreateCall(function, {value});
}

/// The constraint with which assembly asks for a register of this width.
char registerConstraint(unsigned bits) {
  switch (bits) {
  case 16: return 'h';
  case 32: return 'r';
  default: return 'l';
  }
}

/// PTX has no registers of fewer than 16 bits.
Value *copyInAssembly(IRBuilder<> &builder, Value *value, StringRef opcode, StringRef operands) {
  const unsigned bits = std::max<unsigned>(PowerOf2Ceil(value->getType()->getIntegerBitWidth()), 16);
  Type *type = builder.getIntNTy(bits);
  auto *copy = InlineAsm::get(FunctionType::get(type, {type}, false),
                              formatv("{0}.b{1} {2};", opcode, bits, operands).str(),
                              formatv("={0},{0}", registerConstraint(bits)).str(), false);

  Value *operand = builder.CreateZExt(value, type);
  return builder.CreateTrunc(builder.CreateCall(copy, {operand}), value->getType());
}

} // namespace

std::vector<MemoryMark> parseMarks(StringRef words) {
  SmallVector<StringRef> list;
  SplitString(words, list);

  constexpr size_t wordsPerMark = 6;
  std::vector<MemoryMark> marks;
  for (ArrayRef<StringRef> rest = list; rest.size() >= wordsPerMark; rest = rest.drop_front(wordsPerMark)) {
    MemoryMark mark{.name = rest[0].str(), .holdsPointers = rest[1] == "pointer"};
    if (to_integer(rest[2], mark.bytes.start) && to_integer(rest[3], mark.bytes.bytes) &&
        to_integer(rest[4], mark.bytes.period) && to_integer(rest[5], mark.bytes.count))
      marks.push_back(std::move(mark));
  }
  return marks;
}

std::string toWords(const MemoryMark &mark) {
  std::string name = mark.name.empty() ? "secret" : mark.name;
  std::ranges::replace(name, ' ', '_');
  return wordsOfMark(name, mark.holdsPointers, mark.bytes);
}

Value *markValue(IRBuilder<> &builder, Value *value, StringRef name) {
  return copyParts(builder, value, valueAttribute, name);
}

Value *declassify(IRBuilder<> &builder, Value *value) {
  return copyParts(builder, value, declassifyAttribute, "");
}

CallInst *markMemory(IRBuilder<> &builder, Value *pointer, const MemoryMark &mark) {
  Function *function = declareMark(*builder.GetInsertBlock()->getModule(), memoryAttribute, toWords(mark),
                                   builder.getVoidTy(), pointer->getType());
  function->setOnlyAccessesInaccessibleMemory();
  function->addParamAttr(0, Attribute::getWithCaptureInfo(builder.getContext(), CaptureInfo::none()));
  function->addParamAttr(0, Attribute::ReadNone);
  return builder.CreateCall(function, {pointer});
}

void markVariable(GlobalVariable &variable, const MemoryMark &mark) {
  if (is_contained(marksOf(variable), mark)) return;

  const StringRef earlier = variable.getAttribute(memoryAttribute).getValueAsString();
  variable.addAttribute(memoryAttribute, (earlier + " " + toWords(mark)).str());
  variable.setConstant(false);
  variable.setExternallyInitialized(true);
  appendToCompilerUsed(*variable.getParent(), {&variable});
}

std::optional<StringRef> valueMarkOf(const Value &value) { return attributeOfCallee(value, valueAttribute); }

bool isDeclassification(const Value &value) {
  return attributeOfCallee(value, declassifyAttribute).has_value();
}

std::optional<MemoryMark> memoryMarkOf(const Value &value) {
  const std::optional<StringRef> words = attributeOfCallee(value, memoryAttribute);
  if (!words) return std::nullopt;

  const std::vector<MemoryMark> marks = parseMarks(*words);
  assert(!marks.empty() && "markMemory() writes the words of one mark");
  return marks.front();
}

std::vector<MemoryMark> marksOf(const GlobalVariable &variable) {
  return parseMarks(variable.getAttribute(memoryAttribute).getValueAsString());
}

bool hasMarks(const Module &module) {
  const auto isMarked = [](const Function &function) {
    return function.hasFnAttribute(valueAttribute) || function.hasFnAttribute(memoryAttribute) ||
           any_of(function.args(),
                  [](const Argument &argument) { return argument.hasAttribute(secretAttribute); });
  };
  const auto isMarkedVariable = [](const GlobalVariable &variable) {
    return variable.hasAttribute(memoryAttribute);
  };
  return any_of(module, isMarked) || any_of(module.globals(), isMarkedVariable);
}

void eraseMemoryMarks(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    if (!function.hasFnAttribute(memoryAttribute)) continue;

    for (User *call : make_early_inc_range(function.users())) cast<CallInst>(call)->eraseFromParent();
    function.eraseFromParent();
  }
}

Value *opaqueCopy(IRBuilder<> &builder, Value *integer) {
  return copyInAssembly(builder, integer, "mov", "$0, $1");
}

void lowerValueMarks(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    const bool marks = function.hasFnAttribute(valueAttribute);
    if (!marks && !function.hasFnAttribute(declassifyAttribute)) continue;

    replaceCalls(function, [&](CallInst &call, IRBuilder<> &builder) {
      Type *integer = builder.getIntNTy(module.getDataLayout().getTypeSizeInBits(call.getType()));
      Value *value = builder.CreateBitOrPointerCast(call.getArgOperand(0), integer);
      value = marks ? opaqueCopy(builder, value)
                    : copyInAssembly(builder, value, abi::declassifyOpcode, "$0, $1, 0");
      return builder.CreateBitOrPointerCast(value, call.getType());
    });
  }
}

} // namespace parapet::passes
