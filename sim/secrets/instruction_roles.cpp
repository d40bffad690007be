#include "sim/secrets/instruction_roles.h"

#include "sim/ptx/exec/compiler_table.h"
#include "sim/ptx/exec/source_location.h"

#include <algorithm>

namespace parapet::sim::secrets {
namespace {

using namespace ptx;

std::vector<uint32_t> registersOf(const Draft &draft, const DraftInstruction &instruction, bool written) {
  std::vector<uint32_t> found;
  instruction.forEachRegister([&](const DraftOperand &operand) {
    if (operand.written == written && draft.registers[operand.reg].architectural &&
        std::ranges::count(found, operand.reg) == 0)
      found.push_back(operand.reg);
  });
  return found;
}

void addRegisters(const Argument &argument, std::vector<uint32_t> &registers) {
  if (argument.kind == Argument::Kind::Register) registers.push_back(argument.index);
  for (const Argument &part : argument.parts) addRegisters(part, registers);
}

} // namespace

bool isWide(const Draft &draft, const Argument &argument) {
  return argument.kind != Argument::Kind::Register ||
         draft.registers[argument.index].storage == RegisterClass::Wide;
}

bool declassifies(const DraftInstruction &instruction) {
  const std::vector<Argument> &arguments = instruction.statement->arguments;
  return !instruction.refused && instruction.form().is(opcodeNamed(abi::declassifyOpcode)) &&
         instruction.form().type() != Type::Pred && arguments[2].kind == Argument::Kind::Integer &&
         arguments[2].value == 0;
}

bool onlyStores(const DraftInstruction &instruction) {
  const InstructionForm &form = instruction.form();
  return form.is(Opcode::St, Opcode::Sust, Opcode::Stmatrix) ||
         (form.is(Opcode::Wmma) && form.has(Modifier::Store));
}

std::vector<uint32_t> sourcesOf(const Draft &draft, const DraftInstruction &instruction) {
  std::vector<uint32_t> sources = registersOf(draft, instruction, false);
  const InstructionForm &form = instruction.form();
  if (form.is(Opcode::Addc, Opcode::Subc, Opcode::Madc)) sources.push_back(carryFlag);
  return sources;
}

std::vector<uint32_t> destinationsOf(const Draft &draft, const DraftInstruction &instruction) {
  std::vector<uint32_t> destinations = registersOf(draft, instruction, true);
  if (!instruction.refused && instruction.form().has(Modifier::Carry)) destinations.push_back(carryFlag);
  return destinations;
}

std::vector<uint32_t> addressRegistersOf(const DraftInstruction &instruction) {
  const std::vector<Argument> &arguments = instruction.statement->arguments;
  std::vector<uint32_t> registers;
  for (const Argument &argument : arguments)
    if (argument.kind == Argument::Kind::Address) addRegisters(argument, registers);
  if (instruction.form().is(Opcode::Wmma) && arguments.size() > 2) addRegisters(arguments[2], registers);
  return registers;
}

std::map<uint32_t, std::vector<DraftInstruction *>> findWriters(Draft &draft) {
  std::map<uint32_t, std::vector<DraftInstruction *>> writers;
  for (DraftInstruction &instruction : draft.instructions)
    for (const uint32_t reg : destinationsOf(draft, instruction)) writers[reg].push_back(&instruction);
  return writers;
}

const abi::KernelSecrets *summaryOf(const Program &program) {
  return compilerTableOf(*program.entry().module).secretsOf(program.kernel().name);
}

RoutineMarks::RoutineMarks(const RoutineBuilder &builder) : routine_(builder.routine()) {
  const Program &program = builder.programBuilder().program();
  kernel_ = summaryOf(program);
  isInKernelsFile_ = routine_.module == program.entry().module;
}

const abi::Site *RoutineMarks::siteOf(const DraftInstruction &instruction) const {
  if (!kernel_ || !isInKernelsFile_) return nullptr;
  return ptx::siteOf({.routine = &routine_, .source = instruction.statement->source});
}

const abi::SecretMark *RoutineMarks::loadMarkOf(const DraftInstruction &instruction) const {
  const bool reads =
      accessesMemory(instruction) ? !onlyStores(instruction) : instruction.form().is(Opcode::Ld);
  return reads && siteOf(instruction) ? kernel_->markAt(instruction.statement->source.line) : nullptr;
}

const abi::MarkedValue *RoutineMarks::valueMarkOf(const DraftInstruction &instruction) const {
  if (instruction.refused || !instruction.form().is(Opcode::Mov) || !siteOf(instruction)) return nullptr;
  return kernel_->valueAt(instruction.statement->source.line);
}

} // namespace parapet::sim::secrets
