// Which allocations each pointer of a whole program may point into, and which of them get out of sight.
#pragma once

#include <llvm/ADT/SparseBitVector.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <map>

namespace parapet::passes::softvn {

using Objects = llvm::SparseBitVector<>;

/// Why a buffer cannot be placed.
struct Obstacle {
  std::string why;
  const llvm::Instruction *where = nullptr;
};

/// Andersen's analysis: it tells apart no fields, calls or moments.
class PointsTo {
public:
  explicit PointsTo(llvm::Module &module);

  Objects of(const llvm::Value *value) const;
  /// The allocations, by object.
  const std::map<unsigned, llvm::CallBase *> &allocations() const { return allocations_; }
  /// The objects that unseen code, or an access that the pass does not follow, may reach.
  const std::map<unsigned, Obstacle> &escapes() const { return escapes_; }
  /// Whether it may run on another thread, in a handler, or from unseen code.
  bool runsUnseen(const llvm::Function &function) const { return unseen_.contains(&function); }

private:
  static constexpr unsigned outside = 0;

  unsigned objectFor(const llvm::Value *maker);
  void findUnseenFunctions(llvm::Module &module);
  void flow(const llvm::Value *to, const Objects &objects);
  void merge(Objects &into, const Objects &more);
  void store(const Objects &into, const Objects &objects, const llvm::Instruction *where);
  Objects load(const Objects &from) const;
  void escape(const Objects &objects, const llvm::Twine &why, const llvm::Instruction *where);
  void visit(llvm::Instruction &instruction);
  void visitOperands(llvm::Instruction &instruction);
  void visitCall(llvm::CallBase &call);

  llvm::DenseMap<const llvm::Value *, unsigned> objects_;
  llvm::DenseMap<const llvm::Value *, Objects> targets_;
  llvm::DenseMap<const llvm::Function *, Objects> returned_;
  std::vector<Objects> contents_;
  std::map<unsigned, llvm::CallBase *> allocations_;
  std::map<unsigned, Obstacle> escapes_;
  llvm::DenseSet<const llvm::Function *> unseen_;
  bool changed_ = true;
};

} // namespace parapet::passes::softvn
