// What Parapet's passes attach to instructions.
#pragma once

#include <llvm/IR/Instruction.h>
#include <llvm/IR/LLVMContext.h>

namespace parapet::passes {

inline llvm::SmallVector<unsigned> ownMetadataKinds(const llvm::LLVMContext &context) {
  llvm::SmallVector<llvm::StringRef> names;
  context.getMDKindNames(names);

  llvm::SmallVector<unsigned> kinds;
  for (const auto &[kind, name] : enumerate(names))
    if (name.starts_with("parapet.")) kinds.push_back(kind);
  return kinds;
}

/// To an instruction that does part of the other's work.
inline void copyOwnMetadata(const llvm::Instruction &from, llvm::Instruction &to) {
  if (const llvm::SmallVector<unsigned> kinds = ownMetadataKinds(from.getContext()); !kinds.empty())
    to.copyMetadata(from, kinds);
}

} // namespace parapet::passes
