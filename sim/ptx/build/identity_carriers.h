// Works out which identities are known before a kernel runs, and adds the helper ops that carry the others.
#pragma once

#include "sim/ptx/build/identity_rules.h"

namespace parapet::sim::ptx {

class IdentityCarriers {
public:
  IdentityCarriers(RoutineBuilder &builder, const Rules &rules);

  bool mayBePointer(const Argument &argument) const {
    const Knowledge::Kind kind = knowledgeOf(argument).kind;
    return kind == Knowledge::Fixed || kind == Knowledge::Varying;
  }
  /// The operand that has the argument's identity. It is valid once carryAll() has been called.
  DraftOperand identityOf(const Argument &argument);
  /// Adds the ops for all identities that have been asked for. True if some of them come from memory.
  bool carryAll();

private:
  /// What is known of a register's identity over the whole function.
  struct Knowledge {
    enum Kind : uint8_t { Unwritten, NoPointer, Fixed, Varying };
    Kind kind = Unwritten;
    Origin origin; ///< If it is fixed.
    bool operator==(const Knowledge &) const = default;
  };

  Knowledge knowledgeOf(const Argument &argument) const;
  Knowledge resultOf(const Rule &rule) const;
  bool refine();
  DraftOperand operandFor(const Knowledge &knowledge) const;
  void carry(const Rule &rule);
  void carryAllocation(const Rule &rule, DraftOp op);

  RoutineBuilder &builder_;
  const Rules &rules_;
  // For each of the program's own registers.
  std::vector<Knowledge> known_;
  std::vector<uint32_t> carriers_; ///< The register that holds its identity, if one is needed.

  std::vector<uint32_t> uncarried_;
};

} // namespace parapet::sim::ptx
