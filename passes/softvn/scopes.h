// Divides a function's accesses to placed buffers among scopes, each of which needs one call in front of it.
#pragma once

#include "passes/softvn/points_to.h"

#include <llvm/Analysis/ScalarEvolution.h>

namespace parapet::passes::softvn {

struct Range {
  const llvm::SCEV *start;
  const llvm::SCEV *bytes; ///< Null for all of the buffer.
  bool operator==(const Range &) const = default;
};

/// A loop nest, or else a single access.
struct Scope {
  llvm::Instruction *before;
  std::vector<Range> writes, reads;
};

struct Placement {
  const PointsTo &pointsTo;
  Objects placed;
  std::map<unsigned, Obstacle> refused;
  /// The functions that may reach a placed buffer, or call one that does.
  llvm::DenseSet<const llvm::Function *> users;

  bool reaches(const llvm::Value *pointer) const { return pointsTo.of(pointer).intersects(placed); }
  /// The first obstacle that a buffer meets is the one that is kept.
  void refuse(unsigned object, const Obstacle &obstacle);
  void refuse(const Objects &objects, const Obstacle &obstacle);
};

/// The pointer through which a load, store, copy or fill does so; or null.
llvm::Value *readPointer(llvm::Instruction &instruction);
llvm::Value *writtenPointer(llvm::Instruction &instruction);

/// Refuses the buffers whose accesses fit no scope. The scopes hold only if it has refused none.
std::vector<Scope> planScopes(llvm::Function &function, llvm::FunctionAnalysisManager &analyses,
                              Placement &placement);

} // namespace parapet::passes::softvn
