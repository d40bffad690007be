// What an instruction means to those that follow secrets through registers.
#pragma once

#include "abi/secrets.h"
#include "sim/ptx/draft.h"

namespace parapet::sim::coalescing {

/// Whether it accesses memory, other than a kernel's or a call's parameters.
inline bool accessesMemory(const ptx::DraftInstruction &instruction) {
  return instruction.unit >= ptx::Unit::Constant;
}

inline bool declassifies(const ptx::DraftInstruction &instruction) {
  const std::vector<ptx::Argument> &arguments = instruction.statement->arguments;
  return instruction.statement->opcode() == abi::declassifyOpcode && arguments.size() == 3 &&
         arguments[2].kind == ptx::Argument::Kind::Integer && arguments[2].value == 0;
}

/// The program's own registers that it reads, or that it writes.
inline std::vector<uint32_t> registersOf(const ptx::Draft &draft, const ptx::DraftInstruction &instruction,
                                         bool written) {
  std::vector<uint32_t> found;
  instruction.forEachRegister([&](const ptx::DraftOperand &operand) {
    if (operand.written == written && draft.registers[operand.reg].architectural &&
        std::ranges::count(found, operand.reg) == 0)
      found.push_back(operand.reg);
  });
  return found;
}

/// A register of one bit for each lane, beside each of the program's own that asks for one.
class ShadowRegisters {
public:
  explicit ShadowRegisters(ptx::Draft &draft)
      : draft_(draft), shadows_(draft.registers.size(), ptx::DraftOperand::noRegister) {}

  uint32_t operator[](uint32_t reg) {
    if (shadows_[reg] == ptx::DraftOperand::noRegister) {
      shadows_[reg] = draft_.registers.size();
      draft_.registers.push_back(
          {.storage = ptx::RegisterClass::Predicate, .architectural = false, .permanent = true});
    }
    return shadows_[reg];
  }

private:
  ptx::Draft &draft_;
  std::vector<uint32_t> shadows_;
};

} // namespace parapet::sim::coalescing
