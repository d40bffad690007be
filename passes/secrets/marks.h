// The program's marks, in a form that survives the optimiser.
//
// A marked or declassified value goes through a call that returns it. Marked memory is the argument of a call that
// returns nothing, so no pointer changes, and the bounds pass sees what it would have seen without the mark.
#pragma once

#include "abi/byte_pattern.h"

#include <llvm/IR/IRBuilder.h>

namespace parapet::passes {

/// On a kernel's scalar parameter.
constexpr llvm::StringLiteral secretAttribute = "parapet-secret";

struct MemoryMark {
  std::string name;
  abi::BytePattern bytes;
  bool holdsPointers = false; ///< Then what those point to is secret, and they are not.

  /// All that a marked pointer leads to.
  static MemoryMark from(llvm::StringRef name) { return {name.str(), {0, abi::BytePattern::far}}; }
  auto operator<=>(const MemoryMark &) const = default;
};

/// The marks in the words of a membersAnnotation, from the first name on; and the reverse.
std::vector<MemoryMark> parseMarks(llvm::StringRef words);
std::string toWords(const MemoryMark &mark);

/// These two return the value's replacement.
llvm::Value *markValue(llvm::IRBuilder<> &builder, llvm::Value *value, llvm::StringRef name);
llvm::Value *declassify(llvm::IRBuilder<> &builder, llvm::Value *value);
llvm::CallInst *markMemory(llvm::IRBuilder<> &builder, llvm::Value *pointer, const MemoryMark &mark);
/// The optimiser can then neither fold the variable's value into the code nor split it.
void markVariable(llvm::GlobalVariable &variable, const MemoryMark &mark);

/// The name of the marked variable, if this is a call that markValue() has made.
std::optional<llvm::StringRef> valueMarkOf(const llvm::Value &value);
bool isDeclassification(const llvm::Value &value);
/// The pointer is the call's argument.
std::optional<MemoryMark> memoryMarkOf(const llvm::Value &value);
std::vector<MemoryMark> marksOf(const llvm::GlobalVariable &variable);

bool hasMarks(const llvm::Module &module);

/// A PTX instruction that copies it, after which the back end knows nothing of its bits.
llvm::Value *opaqueCopy(llvm::IRBuilder<> &builder, llvm::Value *integer);

void eraseMemoryMarks(llvm::Module &module);
/// Makes one PTX instruction of each marked or declassified value.
void lowerValueMarks(llvm::Module &module);

} // namespace parapet::passes
