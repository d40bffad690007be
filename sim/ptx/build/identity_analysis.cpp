#include "sim/ptx/build/identity_analysis.h"

#include "sim/ptx/build/identity_carriers.h"
#include "sim/ptx/build/part_analysis.h"

namespace parapet::sim::ptx {
namespace {

class IdentityAnalysis {
public:
  explicit IdentityAnalysis(RoutineBuilder &builder)
      : builder_(builder), draft_(builder.draft()), places_(builder), rules_(builder, places_),
        carriers_(builder, rules_) {}

  void run() {
    for (DraftInstruction &instruction : draft_.instructions)
      for (const DraftInstruction::IdentityUse &use : instruction.identities)
        if (use.isAddress) instruction.main.operands[use.operand] = identityOfAddress(instruction, use);
    builder_.programBuilder().program().loadsPointers |= carriers_.carryAll();

    // From here on, pointers are only moved about, and do not become addresses.
    confineToParts(builder_, rules_, carriers_);
    for (DraftInstruction &instruction : draft_.instructions) {
      if (instruction.refused) continue;
      for (const DraftInstruction::IdentityUse &use : instruction.identities)
        if (!use.isAddress) instruction.main.operands[use.operand] = carriers_.identityOf(use.base);
      rememberStores(instruction);
      pickUpSplitPointer(instruction);
      noteRounding(instruction);
      noteDistance(instruction);
    }
    carriers_.carryAll();
  }

private:
  DraftOperand identityOfAddress(const DraftInstruction &instruction,
                                 const DraftInstruction::IdentityUse &use) {
    ProgramBuilder &program = builder_.programBuilder();
    if (places_.isInPlace(instruction, use))
      return {.placed = program.constant(inPlaceIdentity, RegisterClass::Narrow)};
    if (const auto place = builder_.routine().function->kernel ? places_.placeOf(use.base) : std::nullopt)
      return {.placed = program.origin({{Referent::Array, place->array}})};
    return carriers_.identityOf(use.base);
  }

  bool isWide(const Argument &argument) const {
    return argument.kind == Argument::Kind::Register &&
           draft_.registers[argument.index].storage == RegisterClass::Wide;
  }

  void rememberStores(DraftInstruction &instruction) {
    const Statement &statement = *instruction.statement;
    if (!statement.form.is(Opcode::St) || !statement.form.hasIntegerType(64)) return;

    const Argument &stored = statement.arguments[1];
    int64_t offset = 0;
    for (const Argument &value : stored.parts.empty() ? std::vector{stored} : stored.parts) {
      // A small integer must not inherit the identity of a shared address that was in its place.
      if (isWide(value) && (carriers_.mayBePointer(value) || statement.form.space != Space::Global))
        instruction.after.push_back({handlerFor(IdentityOp::Remember),
                                     {carriers_.identityOf(value), DraftOperand::reading(value.index)},
                                     offset});
      offset += sizeof(uint64_t);
    }
  }

  void pickUpSplitPointer(DraftInstruction &instruction) {
    const Statement &statement = *instruction.statement;
    const std::vector<Argument> &arguments = statement.arguments;
    const bool unpacks = statement.form.is(Opcode::Mov) && arguments[0].parts.size() > 1;
    const bool takesHighHalf = statement.form.is(Opcode::Shr) &&
                               arguments[2].kind == Argument::Kind::Integer && arguments[2].value == 32;

    if ((unpacks || takesHighHalf) && isWide(arguments[1]) && carriers_.mayBePointer(arguments[1]))
      instruction.before.push_back(
          {handlerFor(IdentityOp::PickUp),
           {carriers_.identityOf(arguments[1]), DraftOperand::reading(arguments[1].index)}});
  }

  /// Libraries and compilers make an atomic of one or two bytes from one on the word around it. They find that word
  /// as `p & ~3`, or by taking `p & 2` or `p & 3` from p. A byte is also loaded with the two around `p & ~1`.
  void noteRounding(DraftInstruction &instruction) {
    const std::vector<Argument> &arguments = instruction.statement->arguments;
    if (!instruction.form().is(Opcode::And) || arguments[1].kind != Argument::Kind::Register ||
        arguments[2].kind != Argument::Kind::Integer || !carriers_.mayBePointer(arguments[1]))
      return;

    const auto mask = int32_t(arguments[2].value);
    if (mask == ~3 || mask == ~1 || mask == 2 || mask == 3)
      instruction.before.push_back({roundingHandler(draft_.registers[arguments[1].index].storage),
                                    {DraftOperand::reading(arguments[1].index)}});
  }

  /// If the instruction makes a mere number of the difference of two pointers, notes those where they are subtracted.
  void noteDistance(const DraftInstruction &instruction) {
    const Statement &statement = *instruction.statement;
    const InstructionForm &form = statement.form;
    const bool storesHalf = form.is(Opcode::St) && form.hasIntegerType(32);
    if (!storesHalf && !form.is(Opcode::Shr, Opcode::Div, Opcode::Mul, Opcode::Cvt, Opcode::Bfe)) return;

    for (const Opcode combining : {Opcode::Sub, Opcode::Xor})
      for (DraftInstruction *difference : rules_.writers(statement.arguments[1], combining)) {
        const Argument &a = difference->statement->arguments[1];
        const Argument &b = difference->statement->arguments[2];
        if (carriers_.mayBePointer(a) && carriers_.mayBePointer(b) && distances_.insert(difference).second)
          difference->before.push_back(
              {handlerFor(IdentityOp::Distance), {carriers_.identityOf(a), carriers_.identityOf(b)}});
      }
  }

  RoutineBuilder &builder_;
  Draft &draft_;
  FixedPlaces places_;
  Rules rules_;
  IdentityCarriers carriers_;
  std::set<const DraftInstruction *> distances_; ///< Those that are noted.
};

} // namespace

void trackIdentities(RoutineBuilder &builder) { IdentityAnalysis(builder).run(); }

} // namespace parapet::sim::ptx
