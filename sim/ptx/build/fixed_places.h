// Finds a function's stack variables and by-value arguments, and the registers that hold fixed places in them.
#pragma once

#include "sim/ptx/build/builder.h"

namespace parapet::sim::ptx {

class FixedPlaces {
public:
  struct Place {
    uint32_t array; ///< In Program::arrays.
    int64_t offset;
  };

  /// Adds the variables whose addresses the function takes to Program::arrays.
  explicit FixedPlaces(RoutineBuilder &builder);

  /// If the instruction gives the address of such a variable, and does not just step from another address.
  std::optional<Place> takenBy(const DraftInstruction &instruction) const;
  /// Whether an access is certainly within its variable, and so needs no check.
  bool isInPlace(const DraftInstruction &instruction, const DraftInstruction::IdentityUse &address) const;
  /// For a variable of the body that is on the stack or a parameter; or else nothing.
  std::optional<Place> placeOf(const Argument &variable);

private:
  const Variable *variableNamed(const Argument &name) const;
  NamedArray describe(uint32_t variable) const;
  std::optional<Place> taggedVariable(const Statement &statement, Place frame);
  void visit(const DraftInstruction &instruction, uint32_t target, bool isOnlyWrite);

  RoutineBuilder &builder_;
  std::vector<NamedArray> &arrays_;
  std::map<uint32_t, uint32_t> byVariable_, byStart_; ///< These give indexes into the arrays.
  std::map<uint32_t, Place> byRegister_;
  std::map<const DraftInstruction *, Place> taken_;
};

} // namespace parapet::sim::ptx
