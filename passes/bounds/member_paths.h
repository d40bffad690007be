// The analysis that finds the member arrays from which pointers are derived. It needs IR as Clang has made it, in
// which each step into a structure still has its type.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <map>

namespace parapet::passes {

/// The source's name for the member or variable at this address. LLVM numbers the later uses of a name in a function.
std::string memberName(const llvm::Value &address);

/// One thing that a pointer must stay within: a member array, or whatever member the caller passes in a parameter.
struct MemberPath {
  bool isParameter() const { return bytes == 0; }

  /// The member starts `offset` bytes past `base`. For a parameter, the base is that.
  llvm::Value *base = nullptr;
  int64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t structureBytes = 0;
  /// It is the first member of its structure. Then a copy of `structureBytes` from it is a copy of the structure.
  bool isFirst = false;
  bool isLast = false; ///< It ends its structure. Programs may allocate more for that, so it is not checked.
  std::string name;
  /// For a parameter, the largest structure that the pointer has been taken for on the way.
  uint64_t viewBytes = 0;
  /// From the start to the pointer, if that is a constant.
  std::optional<int64_t> distance;
};

/// A member does not confine a pointer with which the program has gone back to the structure around it, as container_of
/// does.
class MemberPaths {
public:
  using Paths = llvm::SmallVector<MemberPath, 1>;

  explicit MemberPaths(const llvm::DataLayout &layout) : layout_(layout) {}

  /// Outer members come first.
  Paths of(llvm::Value *pointer);

private:
  Paths find(llvm::Value *pointer);
  Paths afterStep(llvm::GEPOperator &step, Paths paths) const;
  Paths throughVariable(llvm::LoadInst &load);
  Paths throughCall(llvm::CallInst &call);
  bool dominates(const llvm::Instruction &first, llvm::Instruction &second);

  const llvm::DataLayout &layout_;
  llvm::DenseMap<llvm::Value *, Paths> known_;
  std::map<llvm::Function *, llvm::DominatorTree> dominators_;
  unsigned depth_ = 0;
};

} // namespace parapet::passes
