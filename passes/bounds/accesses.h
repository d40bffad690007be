// One view of every kind of instruction that reads or writes memory.
#pragma once

#include "abi/bounds_table.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/InstrTypes.h>

#include <optional>

namespace parapet::passes {

struct Access {
  llvm::Instruction *instruction;
  abi::AccessKind kind;
  uint64_t bytes;                             ///< 0 if not known.
  llvm::SmallVector<llvm::Use *, 2> pointers; ///< A copy has two, and inline assembly may have none.
};

std::optional<Access> asAccess(llvm::Instruction &instruction);

/// Whether it reads or writes through the handle of a texture or a surface.
std::optional<abi::AccessKind> imageAccessOf(const llvm::Instruction &instruction);

/// The argument that assembly's text calls `$operand`. Its results are numbered first. Null if that is no argument.
llvm::Use *argumentOfAssembly(llvm::CallBase &call, size_t operand);

/// For assembly that is one load, store, atomic or copy, the operands that are its addresses, as pointers or as
/// integers. A copy's destination comes first. None for any other instruction.
llvm::SmallVector<llvm::Use *, 2> addressesInAssembly(llvm::Instruction &instruction);

llvm::StringRef nameOf(abi::AccessKind kind);

} // namespace parapet::passes
