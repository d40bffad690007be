#include "sim/ptx/build/identity_carriers.h"

#include "sim/ptx/exec/source_location.h"

#include <cassert>

namespace parapet::sim::ptx {
namespace {

/// The back end rounds the size of an alloca up to a multiple of this: it adds one less, and clears the low bits.
constexpr uint32_t allocaUnit = 8;

bool comesFromMemory(const Rule &rule) {
  return !rule.fixed && (rule.op == IdentityOp::Recall || rule.op == IdentityOp::Rebuild ||
                         rule.op == IdentityOp::Exchanged);
}

/// Whether a mask clears the bits below allocaUnit, and keeps the next.
bool roundsToAllocaUnit(int64_t mask) { return mask % (2 * allocaUnit) != 0 && mask % allocaUnit == 0; }

} // namespace

IdentityCarriers::IdentityCarriers(RoutineBuilder &builder, const Rules &rules)
    : builder_(builder), rules_(rules), known_(builder.draft().registers.size()),
      carriers_(known_.size(), DraftOperand::noRegister) {
  while (refine()) continue;
}

IdentityCarriers::Knowledge IdentityCarriers::knowledgeOf(const Argument &argument) const {
  if (rules_.cover(argument)) return known_[argument.index];
  if (const Referent named = builder_.referentNamed(argument); !named.isNone())
    return {Knowledge::Fixed, {named}};
  return {Knowledge::NoPointer};
}

IdentityCarriers::Knowledge IdentityCarriers::resultOf(const Rule &rule) const {
  if (rule.fixed) return {Knowledge::Fixed, *rule.fixed};
  const Knowledge a = knowledgeOf(rule.a);
  const Knowledge b = knowledgeOf(rule.b);
  const Knowledge varying{Knowledge::Varying};
  if (a.kind == Knowledge::Unwritten || b.kind == Knowledge::Unwritten) return {};

  const bool noA = a.kind == Knowledge::NoPointer;
  const bool noB = b.kind == Knowledge::NoPointer;
  switch (rule.op) {
  case IdentityOp::Add:
  case IdentityOp::Or:
  case IdentityOp::Xor:
    if (noA || noB) return noB ? a : b;
    return varying;
  case IdentityOp::Subtract:
    if (a == b && a.kind == Knowledge::Fixed) return {Knowledge::NoPointer};
    return noB ? a : varying;
  case IdentityOp::And:
  case IdentityOp::Select:
  case IdentityOp::Lesser:
  case IdentityOp::Greater: return a == b ? a : varying;
  default: return varying;
  }
}

/// One round towards the fixed point. False once nothing changes.
bool IdentityCarriers::refine() {
  bool changed = false;
  for (const Rule &rule : rules_.all()) {
    Knowledge &known = known_[rule.target];
    if (known.kind == Knowledge::Varying) continue;
    const Knowledge result = resultOf(rule);
    if (result.kind == Knowledge::Unwritten || known == result) continue;
    known = known.kind == Knowledge::Unwritten ? result : Knowledge{Knowledge::Varying};
    changed = true;
  }
  return changed;
}

DraftOperand IdentityCarriers::operandFor(const Knowledge &knowledge) const {
  ProgramBuilder &program = builder_.programBuilder();
  return {.placed = knowledge.kind == Knowledge::Fixed ? program.origin(knowledge.origin)
                                                       : program.constant(0, RegisterClass::Narrow)};
}

DraftOperand IdentityCarriers::identityOf(const Argument &argument) {
  const Knowledge knowledge = knowledgeOf(argument);
  if (knowledge.kind != Knowledge::Varying) return operandFor(knowledge);

  uint32_t &carrier = carriers_[argument.index];
  if (carrier == DraftOperand::noRegister) {
    carrier = builder_.draft().newCarrier(RegisterClass::Narrow);
    uncarried_.push_back(argument.index);
  }
  return DraftOperand::reading(carrier);
}

void IdentityCarriers::carryAllocation(const Rule &rule, DraftOp op) {
  DraftInstruction &alloca = *rule.instruction;
  const abi::Site *site = siteOf({.routine = &builder_.routine(), .source = alloca.statement->source});
  if (site && site->access != abi::AccessKind::Alloca) site = nullptr;

  std::vector<NamedArray> &arrays = builder_.programBuilder().program().arrays;
  op.immediate = int64_t(arrays.size());
  arrays.push_back({NamedArray::Alloca, Space::Local, site ? site->originName : ""});

  // The size that the program wanted is the one from before the rounding.
  DraftInstruction *sizing = &alloca;
  const std::vector<DraftInstruction *> roundings =
      rules_.writers(alloca.statement->arguments[1], Opcode::And);
  if (site && site->bytes == 1 && roundings.size() == 1 &&
      rules_.writing(alloca.statement->arguments[1].index).size() == 1 &&
      roundsToAllocaUnit(roundings[0]->statement->arguments[2].value)) {
    sizing = roundings[0];
    op.mode = allocaUnit - 1;
  }

  const uint32_t size = builder_.draft().newCarrier(RegisterClass::Wide);
  sizing->before.push_back(
      {copyingHandler(RegisterClass::Wide), {DraftOperand::writing(size), sizing->main.operands[1]}});

  op.operands.push_back(DraftOperand::reading(rule.target));
  op.operands.push_back(DraftOperand::reading(size));
  alloca.after.push_back(std::move(op));
}

void IdentityCarriers::carry(const Rule &rule) {
  assert(carriers_[rule.target] != DraftOperand::noRegister);
  DraftInstruction &instruction = *rule.instruction;
  const DraftOperand carrier = DraftOperand::writing(carriers_[rule.target]);
  if (const Knowledge result = resultOf(rule); result.kind != Knowledge::Varying) {
    instruction.after.push_back({handlerFor(IdentityOp::Add), {carrier, operandFor(result), operandFor({})}});
    return;
  }

  DraftOp op{handlerFor(rule.op, builder_.draft().registers[rule.target].storage), {carrier}, rule.immediate};
  switch (rule.op) {
  case IdentityOp::Allocated: carryAllocation(rule, std::move(op)); return;
  case IdentityOp::Exchanged: break;
  case IdentityOp::Rebuild:
  case IdentityOp::Recall:
  case IdentityOp::OnStack:
    op.mode = rule.offset;
    op.operands.push_back(DraftOperand::reading(rule.target));
    break;
  case IdentityOp::And:
  case IdentityOp::Lesser:
  case IdentityOp::Greater:
    // The instruction may overwrite one of the values, so this op goes first.
    op.operands.insert(op.operands.end(), {identityOf(rule.a), identityOf(rule.b),
                                           instruction.main.operands[1], instruction.main.operands[2]});
    instruction.before.push_back(std::move(op));
    return;
  default:
    op.operands.insert(op.operands.end(), {identityOf(rule.a), identityOf(rule.b)});
    if (rule.op == IdentityOp::Select) op.operands.push_back(instruction.main.operands[3]);
  }
  instruction.after.push_back(std::move(op));
}

bool IdentityCarriers::carryAll() {
  bool fromMemory = false;
  while (!uncarried_.empty()) {
    const uint32_t reg = uncarried_.back();
    uncarried_.pop_back();
    for (const size_t index : rules_.writing(reg)) {
      carry(rules_.all()[index]);
      fromMemory |= comesFromMemory(rules_.all()[index]);
    }
  }
  return fromMemory;
}

} // namespace parapet::sim::ptx
