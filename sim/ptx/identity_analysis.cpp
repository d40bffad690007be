#include "sim/ptx/identity_analysis.h"

#include "sim/ptx/builder.h"
#include "sim/ptx/identity_ops.h"
#include "sim/ptx/source_location.h"

#include <algorithm>

namespace parapet::sim::ptx {
namespace {

/// What is known of a register's identity over the whole function.
struct Knowledge {
  enum Kind : uint8_t { Unwritten, NoPointer, Fixed, Varying };
  Kind kind = Unwritten;
  Origin origin; ///< If it is fixed.
  bool operator==(const Knowledge &) const = default;
};

/// How one instruction derives the identity of a 64-bit register that it writes. A copy adds nothing.
struct Rule {
  DraftInstruction *instruction;
  uint32_t target;
  IdentityOp op = IdentityOp::Add;
  Argument a, b;
  int64_t offset = 0;
  std::optional<Origin> parameter;
};

bool isInteger64(std::string_view mnemonic) {
  return mnemonic.ends_with(".s64") || mnemonic.ends_with(".u64") || mnemonic.ends_with(".b64");
}

void deriveBitwise(std::string_view opcode, const std::vector<Argument> &arguments, Rule &rule) {
  const uint64_t bits = arguments[2].value;
  if (arguments[2].kind != Argument::Kind::Integer || (bits >> 32 != 0 && ~bits >> 32 != 0))
    rule = {rule.instruction, rule.target, IdentityOp::ByValue, arguments[1], arguments[2]};
  else if ((opcode == "and") == (bits >> 32 != 0)) // It rounds the pointer, or sets flags in its low bits.
    rule.a = arguments[1];
}

void derive(Rule &rule, unsigned element) {
  const Statement &statement = *rule.instruction->statement;
  const std::string_view mnemonic = statement.mnemonic, opcode = statement.opcode();
  const std::vector<Argument> &arguments = statement.arguments;
  const auto use = [&](IdentityOp op, const Argument &a, const Argument &b) {
    rule.op = op, rule.a = a, rule.b = b;
  };
  if (opcode == "mad" && (mnemonic.starts_with("mad.lo") || mnemonic.starts_with("mad.wide")))
    rule.a = arguments[3];
  if (!isInteger64(mnemonic)) return;

  if (opcode == "ld" || opcode == "ldu") {
    rule.offset = element * sizeof(uint64_t);
    if (const std::optional<uint32_t> start = rule.instruction->parameterOffset)
      rule.parameter = Origin{.parameterOffset = uint32_t(*start + rule.offset)};
    else
      rule.op = IdentityOp::Recall;
  } else if (opcode == "atom" || (opcode == "mov" && arguments[1].kind == Argument::Kind::Vector)) {
    rule.op = IdentityOp::ByValue;
  } else if (opcode == "mov" || opcode == "cvta") {
    rule.a = arguments[1];
  } else if (opcode == "add" || opcode == "sub") {
    use(opcode == "add" ? IdentityOp::Add : IdentityOp::Subtract, arguments[1], arguments[2]);
  } else if (opcode == "neg" || opcode == "not") {
    use(IdentityOp::Subtract, {}, arguments[1]);
  } else if (opcode == "selp") {
    use(IdentityOp::Select, arguments[1], arguments[2]);
  } else if (opcode == "min" || opcode == "max") {
    use(IdentityOp::ByValue, arguments[1], arguments[2]);
  } else if (opcode == "and" || opcode == "or" || opcode == "xor") {
    deriveBitwise(opcode, arguments, rule);
  }
}

class IdentityAnalysis {
public:
  explicit IdentityAnalysis(RoutineBuilder &builder)
      : builder_(builder), draft_(builder.draft()), known_(draft_.registers.size()), rulesFor_(known_.size()),
        carriers_(known_.size(), DraftOperand::noRegister) {}

  void run() {
    collectRules();
    while (refine()) {
    }
    for (DraftInstruction &instruction : draft_.instructions)
      for (const DraftInstruction::AddressUse &use : instruction.addresses) {
        instruction.main.operands[use.operand] = identityOf(use.base);
        if (instruction.unit == Unit::Shared && knowledgeOf(use.base).kind == Knowledge::NoPointer)
          builder_.programBuilder().program().losesSharedPointers = true;
      }
    carryAll();
    // The pointers recalled so far become addresses. Those that the stores add are only copied.
    builder_.programBuilder().program().loadsPointers |= recalls_;
    for (DraftInstruction &instruction : draft_.instructions) rememberStores(instruction);
    carryAll();
  }

private:
  bool isWide(uint32_t reg) const {
    return reg < known_.size() && draft_.registers[reg].storage == RegisterClass::Wide;
  }

  void collectRules() {
    for (DraftInstruction &instruction : draft_.instructions) {
      const std::vector<Argument> &arguments = instruction.statement->arguments;
      instruction.forEachRegister([&](const DraftOperand &operand) {
        if (!operand.written || !isWide(operand.reg) || !draft_.registers[operand.reg].architectural) return;
        const std::vector<Argument> &vector = arguments.front().parts;
        Rule rule{&instruction, operand.reg};
        derive(rule, std::ranges::find(vector, operand.reg, &Argument::index) - vector.begin());
        findTag(rule);
        rulesFor_[operand.reg].push_back(rules_.size());
        rules_.push_back(std::move(rule));
      });
    }
  }

  void findTag(Rule &rule) const {
    const Statement &statement = *rule.instruction->statement;
    if (statement.mnemonic != abi::stackTagMnemonic) return;
    const abi::Site *site = siteOf({.routine = &builder_.routine(), .source = statement.source});
    if (!site || site->access != abi::AccessKind::Tag) return;
    std::vector<NamedArray> &arrays = builder_.programBuilder().program().stackArrays;
    rule = {rule.instruction, rule.target, IdentityOp::OnStack, {}, {}, int64_t(arrays.size())};
    arrays.push_back({site->originName, 0, site->bytes, site});
  }

  Knowledge knowledgeOf(const Argument &argument) const {
    if (argument.kind == Argument::Kind::Register && isWide(argument.index) &&
        !rulesFor_[argument.index].empty())
      return known_[argument.index];
    if (const Referent named = builder_.referentNamed(argument); !named.isNone())
      return {Knowledge::Fixed, {named}};
    return {Knowledge::NoPointer};
  }

  Knowledge resultOf(const Rule &rule) const {
    if (rule.parameter) return {Knowledge::Fixed, *rule.parameter};
    const Knowledge a = knowledgeOf(rule.a), b = knowledgeOf(rule.b), varying{Knowledge::Varying};
    if (a.kind == Knowledge::Unwritten || b.kind == Knowledge::Unwritten) return {};
    const bool noA = a.kind == Knowledge::NoPointer, noB = b.kind == Knowledge::NoPointer;
    switch (rule.op) {
    case IdentityOp::Add: return noB ? a : noA ? b : varying;
    case IdentityOp::Subtract: return noB ? a : varying;
    case IdentityOp::Select: return a == b ? a : varying;
    case IdentityOp::ByValue: return noA && noB && rule.a.kind != Argument::Kind::Sink ? a : varying;
    default: return varying;
    }
  }

  /// One round towards the fixed point. False once nothing changes.
  bool refine() {
    bool changed = false;
    for (const Rule &rule : rules_) {
      const Knowledge result = resultOf(rule);
      Knowledge &known = known_[rule.target];
      if (result.kind == Knowledge::Unwritten || known == result || known.kind == Knowledge::Varying)
        continue;
      known = known.kind == Knowledge::Unwritten ? result : Knowledge{Knowledge::Varying};
      changed = true;
    }
    return changed;
  }

  DraftOperand operandFor(const Knowledge &knowledge) const {
    ProgramBuilder &program = builder_.programBuilder();
    return {.placed = knowledge.kind == Knowledge::Fixed ? program.origin(knowledge.origin)
                                                         : program.constant(0, RegisterClass::Narrow)};
  }

  DraftOperand identityOf(const Argument &argument) {
    const Knowledge knowledge = knowledgeOf(argument);
    if (knowledge.kind != Knowledge::Varying) return operandFor(knowledge);
    uint32_t &carrier = carriers_[argument.index];
    if (carrier == DraftOperand::noRegister) {
      carrier = draft_.registers.size();
      draft_.registers.push_back({RegisterClass::Narrow, false});
      uncarried_.push_back(argument.index);
    }
    return DraftOperand::reading(carrier);
  }

  void carry(const Rule &rule) {
    DraftOp op{handlerFor(rule.op), {DraftOperand::writing(carriers_[rule.target])}, rule.offset};
    if (rule.op == IdentityOp::ByValue || rule.op == IdentityOp::Recall || rule.op == IdentityOp::OnStack) {
      op.operands.push_back(DraftOperand::reading(rule.target));
      recalls_ |= rule.op != IdentityOp::OnStack;
    } else {
      op.operands.push_back(rule.parameter ? operandFor(resultOf(rule)) : identityOf(rule.a));
      op.operands.push_back(identityOf(rule.b));
      if (rule.op == IdentityOp::Select) op.operands.push_back(rule.instruction->main.operands[3]);
    }
    rule.instruction->after.push_back(std::move(op));
  }

  void carryAll() {
    while (!uncarried_.empty()) {
      const uint32_t reg = uncarried_.back();
      uncarried_.pop_back();
      for (const size_t rule : rulesFor_[reg]) carry(rules_[rule]);
    }
  }

  void rememberStores(DraftInstruction &instruction) {
    const Statement &statement = *instruction.statement;
    if (instruction.refused || !statement.mnemonic.starts_with("st.") || !isInteger64(statement.mnemonic))
      return;
    const Argument &stored = statement.arguments[1];
    int64_t offset = 0;
    for (const Argument &value : stored.parts.empty() ? std::vector{stored} : stored.parts) {
      // A small integer must not inherit the identity of a shared address that was in its place.
      if (value.kind == Argument::Kind::Register && isWide(value.index) &&
          (knowledgeOf(value).kind >= Knowledge::Fixed || !statement.mnemonic.starts_with("st.global")))
        instruction.after.push_back({handlerFor(IdentityOp::Remember),
                                     {identityOf(value), DraftOperand::reading(value.index)},
                                     offset});
      offset += sizeof(uint64_t);
    }
  }

  RoutineBuilder &builder_;
  Draft &draft_;
  std::vector<Rule> rules_;
  // For each of the program's own registers.
  std::vector<Knowledge> known_;
  std::vector<std::vector<size_t>> rulesFor_;
  std::vector<uint32_t> carriers_; ///< The register that holds its identity, if one is needed.

  std::vector<uint32_t> uncarried_;
  bool recalls_ = false;
};

} // namespace

void trackIdentities(RoutineBuilder &builder) { IdentityAnalysis(builder).run(); }

} // namespace parapet::sim::ptx
