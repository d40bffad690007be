#include "sim/ptx/build/part_analysis.h"

#include "sim/ptx/build/part_ops.h"
#include "sim/ptx/exec/compiler_table.h"
#include "sim/ptx/exec/source_location.h"

#include <algorithm>

namespace parapet::sim::ptx {
namespace {

class PartAnalysis {
public:
  PartAnalysis(RoutineBuilder &builder, const Rules &rules, IdentityCarriers &identities)
      : builder_(builder), instructions_(builder.draft().instructions), rules_(rules),
        identities_(identities) {}

  void run() {
    for (const DraftInstruction &instruction : instructions_)
      if (instruction.form().is(Opcode::Ld) && siteOf(instruction))
        loads_.insert(instruction.statement->source.line);

    for (size_t index = 0; index < instructions_.size(); ++index) {
      DraftInstruction &instruction = instructions_[index];
      const abi::Site *site = siteOf(instruction);
      if (!site || site->parts.empty() || instruction.refused) continue;
      if (site->access == abi::AccessKind::Call && instruction.form().is(Opcode::Call))
        passParts(index, *site);
      else if (site->access != abi::AccessKind::Call && instruction.accessBytes != 0)
        checkAccess(instruction, *site);
      else if (site->access != abi::AccessKind::Call && instruction.copy)
        checkCopy(instruction, *site);
    }

    while (!uncarried_.empty()) {
      const uint32_t reg = uncarried_.back();
      uncarried_.pop_back();
      for (const size_t rule : rules_.writing(reg)) carry(rules_.all()[rule]);
    }
  }

private:
  const abi::Site *siteOf(const DraftInstruction &instruction) const {
    return ptx::siteOf({.routine = &builder_.routine(), .source = instruction.statement->source});
  }

  std::vector<const abi::Part *> partsOf(const abi::Site &site, uint32_t pointer) const {
    std::vector<const abi::Part *> parts;
    for (const abi::Part &part : site.parts)
      if (part.pointer == pointer &&
          std::ranges::all_of(part.anchorLoads, [&](uint32_t load) { return loads_.contains(load); }))
        parts.push_back(&part);
    return parts;
  }

  int64_t keep(PartUse use) const {
    return reinterpret_cast<int64_t>(
        &builder_.programBuilder().program().partUses.emplace_back(std::move(use)));
  }

  /// The anchor is not carried for parts that the caller has placed.
  DraftOperand anchorFor(const std::vector<const abi::Part *> &parts, const Argument &pointer) {
    const auto isPassed = [](const abi::Part *part) { return part->kind == abi::Part::Kind::Passed; };
    return anchorOf(std::ranges::all_of(parts, isPassed) ? Argument{} : pointer);
  }

  void checkAccess(DraftInstruction &instruction, const abi::Site &site) {
    if (instruction.parameterOffset) return;
    const bool reads = instruction.form().is(Opcode::Ld, Opcode::Ldu);
    const bool widened =
        site.access != abi::AccessKind::Bulk && site.bytes != 0 && instruction.accessBytes > site.bytes;
    checkAddress(instruction, instruction.identities.front(),
                 {partsOf(site, reads ? abi::Part::readPointer : abi::Part::writtenPointer),
                  instruction.main.immediate, instruction.accessBytes, widened});
  }

  void checkCopy(DraftInstruction &instruction, const abi::Site &site) {
    const DraftInstruction::Copy copy = *instruction.copy;
    checkAddress(instruction, instruction.identities[0],
                 {partsOf(site, abi::Part::writtenPointer), copy.writtenOffset, copy.bytes});
    checkAddress(instruction, instruction.identities[1],
                 {.parts = partsOf(site, abi::Part::readPointer),
                  .offset = instruction.main.immediate,
                  .bytes = copy.bytes,
                  .isPartial = true});
  }

  void checkAddress(DraftInstruction &instruction, const DraftInstruction::IdentityUse &use, PartUse check) {
    if (check.parts.empty()) return;

    const DraftOperand address = instruction.main.operands[use.operand - 1];
    const bool namesVariable = !builder_.referentNamed(use.base).isNone() && use.base.value == 0;
    std::vector operands{address, namesVariable ? address : anchorFor(check.parts, use.base)};
    if (check.isPartial) operands.push_back(instruction.main.operands[instruction.copy->bytesToRead]);

    instruction.before.push_back({handlerFor(PartOp::Check), std::move(operands), keep(std::move(check))});
  }

  /// The helper ops go with the stores of the arguments. At the call itself their registers may be dead.
  void passParts(size_t call, const abi::Site &site) {
    const std::vector<Argument> &operands = instructions_[call].statement->arguments;
    const size_t list = operands[0].kind == Argument::Kind::List ? 2 : 1;
    if (list >= operands.size()) return;
    const std::vector<Argument> &slots = operands[list].parts;

    for (size_t index = call; index > 0; --index) {
      DraftInstruction &store = instructions_[index - 1];
      if (store.unit == Unit::Branch) break;
      const InstructionForm &form = store.form();
      const bool passesPointer = form.is(Opcode::St) && form.space == Space::Param &&
                                 form.type() == Type::B64 && form.vectorLength == 1;
      if (store.refused || !passesPointer) continue;

      const auto slot = std::ranges::find(slots, store.identities.front().base.index, &Argument::index);
      const Argument &pointer = store.statement->arguments[1];
      std::vector<const abi::Part *> parts = partsOf(site, slot - slots.begin());
      if (slot == slots.end() || parts.empty() || !rules_.cover(pointer)) continue;

      const DraftOperand anchor = anchorFor(parts, pointer);
      store.after.push_back(
          {handlerFor(PartOp::Pass), {store.main.operands[2], anchor}, keep({std::move(parts)})});
    }
  }

  DraftOperand anchorOf(const Argument &argument) {
    if (!rules_.cover(argument) || !identities_.mayBePointer(argument))
      return {.placed = builder_.programBuilder().constant(noAnchor, RegisterClass::Wide)};

    const auto [entry, added] = carriers_.try_emplace(argument.index);
    if (added) {
      entry->second = builder_.draft().newCarrier(RegisterClass::Wide);
      uncarried_.push_back(argument.index);
    }
    return DraftOperand::reading(entry->second);
  }

  /// A whole frame is no anchor: the table counts from the variables in it.
  bool givesAnchor(const Rule &rule) const {
    if (builder_.draft().registers[rule.target].storage != RegisterClass::Wide) return false;
    if (rule.op == IdentityOp::OnStack)
      return builder_.programBuilder().program().arrays[rule.immediate].kind != NamedArray::Frame;
    return rule.takesAddress || rule.op == IdentityOp::Recall || rule.op == IdentityOp::Allocated;
  }

  void carry(const Rule &rule) {
    DraftInstruction &instruction = *rule.instruction;
    const DraftOperand carrier = DraftOperand::writing(carriers_[rule.target]);
    const auto copy = [&](const Argument &source) {
      instruction.after.push_back({copyingHandler(RegisterClass::Wide), {carrier, anchorOf(source)}});
    };
    const bool steps =
        rule.op == IdentityOp::Add || rule.op == IdentityOp::Subtract || rule.op == IdentityOp::Or;

    if (givesAnchor(rule)) {
      instruction.after.push_back(
          {handlerFor(PartOp::Anchor), {carrier, DraftOperand::reading(rule.target)}, rule.offset});
    } else if (rule.op == IdentityOp::Select) {
      instruction.after.push_back(
          {handlerFor(PartOp::Select),
           {carrier, anchorOf(rule.a), anchorOf(rule.b), instruction.main.operands[3]}});
    } else if (!steps) {
      copy({});
    } else if (!identities_.mayBePointer(rule.a) || !identities_.mayBePointer(rule.b)) {
      copy(identities_.mayBePointer(rule.a) ? rule.a : rule.b);
    } else {
      instruction.before.push_back({handlerFor(PartOp::Step),
                                    {carrier, anchorOf(rule.a), anchorOf(rule.b),
                                     identities_.identityOf(rule.a), identities_.identityOf(rule.b)}});
    }
  }

  RoutineBuilder &builder_;
  std::vector<DraftInstruction> &instructions_;
  const Rules &rules_;
  IdentityCarriers &identities_;
  std::set<uint32_t> loads_;              ///< The sites of those that the function has.
  std::map<uint32_t, uint32_t> carriers_; ///< For a register, the one that holds its anchor.
  std::vector<uint32_t> uncarried_;
};

} // namespace

void confineToParts(RoutineBuilder &builder, const Rules &rules, IdentityCarriers &identities) {
  if (!compilerTableOf(*builder.routine().module).sites.empty())
    PartAnalysis(builder, rules, identities).run();
}

} // namespace parapet::sim::ptx
