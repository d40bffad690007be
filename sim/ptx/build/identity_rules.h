// How each instruction derives the identities of the registers that it writes.
#pragma once

#include "sim/ptx/build/fixed_places.h"
#include "sim/ptx/build/identity_ops.h"

namespace parapet::sim::ptx {

/// For one register that one instruction writes. A copy adds nothing to `a`, and without `a` it gives no pointer.
struct Rule {
  DraftInstruction *instruction;
  uint32_t target;
  IdentityOp op = IdentityOp::Add;
  Argument a, b;
  int64_t immediate = 0;       ///< The op's.
  int64_t offset = 0;          ///< If it takes a variable's address, how far into the variable that is.
  bool takesAddress = false;   ///< Of a variable.
  std::optional<Origin> fixed; ///< If it is one that the kernel has from its start.
};

/// The rules for all of a function's registers of 64 bits, and for those of 32, which may hold shared addresses.
class Rules {
public:
  Rules(RoutineBuilder &builder, FixedPlaces &places);

  const std::vector<Rule> &all() const { return rules_; }
  /// Indexes into all().
  const std::vector<size_t> &writing(uint32_t reg) const { return byTarget_[reg]; }
  /// Whether the argument is a register for which there are rules.
  bool cover(const Argument &argument) const {
    return argument.kind == Argument::Kind::Register && !byTarget_[argument.index].empty();
  }
  /// The instructions with this opcode that write the argument.
  std::vector<DraftInstruction *> writers(const Argument &argument, Opcode opcode) const;

private:
  void findSharedAddresses();
  void derive(Rule &rule);
  void deriveLoad(Rule &rule) const;
  void deriveBitwise(Rule &rule, bool wide) const;
  void deriveProduct(Rule &rule) const;
  void deriveAddressOfVariable(Rule &rule, FixedPlaces::Place place) const;
  std::optional<Argument> operandUndone(const Argument &value, Opcode opcode, const Argument &amount,
                                        unsigned depth = 0) const;

  RoutineBuilder &builder_;
  FixedPlaces &places_;
  std::vector<Rule> rules_;
  std::vector<std::vector<size_t>> byTarget_;
  std::vector<bool> isSharedAddress_; ///< For each register, whether an instruction takes it for one.
};

} // namespace parapet::sim::ptx
