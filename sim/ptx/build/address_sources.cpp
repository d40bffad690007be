// It ignores the order of instructions, since compilers give nearly every value a register of its own. Only registers
// of 64 bits are taken to hold pointers.
#include "sim/ptx/build/address_sources.h"

#include "sim/ptx/build/builder.h"

#include <algorithm>

namespace parapet::sim::ptx {
namespace {

class SourceAnalysis {
public:
  explicit SourceAnalysis(RoutineBuilder &builder)
      : builder_(builder), draft_(builder.draft()), sources_(draft_.registers.size()),
        readers_(draft_.registers.size()) {}

  void run() {
    for (const DraftInstruction &instruction : draft_.instructions) seed(instruction);

    while (!changed_.empty()) {
      const uint32_t reg = changed_.back();
      changed_.pop_back();
      for (const DraftInstruction *reader : readers_[reg]) addToResults(*reader, sources_[reg]);
    }

    // A copy's address in global memory is its second.
    for (DraftInstruction &instruction : draft_.instructions)
      for (const DraftInstruction::IdentityUse &use : instruction.identities)
        if (use.isAddress) instruction.addressSources = sourcesOf(use.base);
  }

private:
  void forEachWideRegister(const DraftInstruction &instruction, bool written, auto visit) const {
    instruction.forEachRegister([&](const DraftOperand &operand) {
      const VirtualRegister &reg = draft_.registers[operand.reg];
      if (operand.written == written && reg.architectural && reg.storage == RegisterClass::Wide)
        visit(operand.reg);
    });
  }

  void add(uint32_t reg, AddressSources sources) {
    if ((sources & ~sources_[reg]) == 0) return;
    sources_[reg] |= sources;
    changed_.push_back(reg);
  }
  void addToResults(const DraftInstruction &instruction, AddressSources sources) {
    forEachWideRegister(instruction, true, [&](uint32_t reg) { add(reg, sources); });
  }

  void seed(const DraftInstruction &instruction) {
    if (instruction.parameterOffset) {
      uint32_t offset = *instruction.parameterOffset;
      forEachWideRegister(instruction, true, [&](uint32_t reg) {
        add(reg, parameterAt(offset));
        offset += sizeof(uint64_t);
      });
      return;
    }

    if (accessesMemory(instruction.unit) || instruction.form().is(Opcode::Ld, Opcode::Ldu)) {
      addToResults(instruction, unknownSource);
      return;
    }

    forEachWideRegister(instruction, false, [&](uint32_t reg) { readers_[reg].push_back(&instruction); });
    if (std::ranges::any_of(instruction.statement->arguments, namesVariable))
      addToResults(instruction, variableSource);
  }

  AddressSources parameterAt(uint32_t offset) const {
    std::vector<uint32_t> &offsets = builder_.programBuilder().program().sourceParameters;
    const size_t index = std::ranges::find(offsets, offset) - offsets.begin();
    if (index == mostSourceParameters) return unknownSource;

    if (index == offsets.size()) offsets.push_back(offset);
    return AddressSources{1} << index;
  }

  static bool namesVariable(const Argument &argument) {
    if (argument.kind == Argument::Kind::Name) return !argument.name.starts_with('%');
    return argument.kind == Argument::Kind::Variable;
  }

  AddressSources sourcesOf(const Argument &base) const {
    if (base.kind == Argument::Kind::Register) return sources_[base.index];
    return namesVariable(base) ? variableSource : unknownSource;
  }

  RoutineBuilder &builder_;
  Draft &draft_;
  std::vector<AddressSources> sources_;                        ///< Both by register.
  std::vector<std::vector<const DraftInstruction *>> readers_; ///< That pass its sources on.
  std::vector<uint32_t> changed_;
};

} // namespace

void findAddressSources(RoutineBuilder &builder) { SourceAnalysis(builder).run(); }

} // namespace parapet::sim::ptx
