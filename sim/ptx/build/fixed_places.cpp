#include "sim/ptx/build/fixed_places.h"

#include "sim/core/text.h"
#include "sim/ptx/exec/compiler_table.h"
#include "sim/ptx/exec/source_location.h"

#include <fmt/format.h>

namespace parapet::sim::ptx {
namespace {

/// Both compilers give this name to the array that holds a function's frame.
constexpr std::string_view framePrefix = "__local_depot";

std::string argumentName(const Routine &routine, uint32_t index) {
  for (const abi::KernelArguments &kernel : compilerTableOf(*routine.module).kernels)
    if (kernel.kernel == routine.function->name && index < kernel.names.size() &&
        !kernel.names[index].empty())
      return kernel.names[index];
  return fmt::format("argument {}", index + 1);
}

} // namespace

FixedPlaces::FixedPlaces(RoutineBuilder &builder)
    : builder_(builder), arrays_(builder.programBuilder().program().arrays) {
  const Draft &draft = builder.draft();
  std::vector<uint32_t> writes(draft.registers.size());
  for (const DraftInstruction &instruction : draft.instructions)
    instruction.forEachRegister([&](const DraftOperand &operand) { writes[operand.reg] += operand.written; });

  for (const DraftInstruction &instruction : draft.instructions) {
    const std::vector<Argument> &arguments = instruction.statement->arguments;
    if (!instruction.refused && arguments.size() >= 2 && arguments[0].kind == Argument::Kind::Register)
      visit(instruction, arguments[0].index, writes[arguments[0].index] == 1);
  }
}

void FixedPlaces::visit(const DraftInstruction &instruction, uint32_t target, bool isOnlyWrite) {
  const Statement &statement = *instruction.statement;
  const InstructionForm &form = statement.form;
  const bool copies = form.is(Opcode::Mov, Opcode::Cvta);
  const bool steps = form.is(Opcode::Add) && statement.arguments[2].kind == Argument::Kind::Integer;
  if (!copies && !steps) return;

  const Argument &source = statement.arguments[1];
  std::optional<Place> place = copies ? placeOf(source) : std::nullopt;
  if (place) {
    taken_[&instruction] = *place;
  } else if (source.kind == Argument::Kind::Register && byRegister_.contains(source.index)) {
    place = byRegister_[source.index];
    if (steps) place->offset += uint64_t(statement.arguments[2].value);
    if (const std::optional<Place> variable = steps ? taggedVariable(statement, *place) : std::nullopt) {
      place = variable;
      taken_[&instruction] = *variable;
    }
  }
  if (place && isOnlyWrite) byRegister_[target] = *place;
}

const Variable *FixedPlaces::variableNamed(const Argument &name) const {
  if (name.kind != Argument::Kind::Variable) return nullptr;
  const Variable &variable = builder_.body().variables[name.index];
  return variable.space == Space::Local || variable.space == Space::Param ? &variable : nullptr;
}

NamedArray FixedPlaces::describe(uint32_t index) const {
  const Routine &routine = builder_.routine();
  const Variable &variable = builder_.body().variables[index];
  NamedArray array{NamedArray::StackVariable, Space::Local, std::string(variable.name),
                   builder_.stackOffset(index), uint32_t(variable.bytes)};
  if (variable.space == Space::Param) {
    array.kind = NamedArray::Argument;
    array.name = argumentName(routine, index - routine.function->results.size());
  } else if (variable.name.starts_with(framePrefix)) {
    array.kind = NamedArray::Frame;
    array.name = readableName(std::string(routine.function->name));
  }

  if (const auto offset = builder_.kernelParameter({.kind = Argument::Kind::Variable, .index = index})) {
    array.space = Space::Param;
    array.start = *offset;
  }
  return array;
}

std::optional<FixedPlaces::Place> FixedPlaces::placeOf(const Argument &name) {
  const Variable *variable = variableNamed(name);
  if (!variable || variable->bytes == 0) return std::nullopt;

  const auto [entry, added] = byVariable_.try_emplace(name.index, arrays_.size());
  if (added) arrays_.push_back(describe(name.index));
  return Place{entry->second, name.value};
}

std::optional<FixedPlaces::Place> FixedPlaces::taggedVariable(const Statement &statement, Place frame) {
  const std::optional<std::string_view> name =
      stackVariableOf({.routine = &builder_.routine(), .source = statement.source});
  if (!name || arrays_[frame.array].kind != NamedArray::Frame) return std::nullopt;

  const uint32_t start = arrays_[frame.array].start + frame.offset;
  const auto [entry, added] = byStart_.try_emplace(start, arrays_.size());
  if (added)
    arrays_.push_back(
        {NamedArray::StackVariable, Space::Local, std::string(*name), start, statement.source.line});
  return Place{entry->second, 0};
}

std::optional<FixedPlaces::Place> FixedPlaces::takenBy(const DraftInstruction &instruction) const {
  const auto found = taken_.find(&instruction);
  return found == taken_.end() ? std::nullopt : std::optional(found->second);
}

bool FixedPlaces::isInPlace(const DraftInstruction &instruction,
                            const DraftInstruction::IdentityUse &address) const {
  if (instruction.accessBytes == 0) return false;

  // The back end may widen a load into the padding after its variable.
  uint32_t bytes = instruction.accessBytes;
  if (instruction.form().is(Opcode::Ld)) {
    const abi::Site *site = siteOf({.routine = &builder_.routine(), .source = instruction.statement->source});
    bytes = site && site->bytes != 0 ? std::min(bytes, site->bytes) : 1;
  }

  const Argument &base = address.base;
  if (const Variable *variable = variableNamed(base)) {
    const bool passesArgument = variable->space == Space::Param && !builder_.kernelParameter(base);
    return passesArgument || instruction.parameterOffset ||
           fitsWithin(uint64_t(base.value) + address.offset, bytes, variable->bytes);
  }

  const auto found = base.kind == Argument::Kind::Register ? byRegister_.find(base.index) : byRegister_.end();
  return found != byRegister_.end() && fitsWithin(uint64_t(found->second.offset) + address.offset, bytes,
                                                  arrays_[found->second.array].bytes);
}

} // namespace parapet::sim::ptx
