// A kernel's native code, loaded into this process.
#pragma once

#include "sim/ptx/exec/native/context.h"
#include "sim/ptx/exec/program.h"

#include <memory>

namespace parapet::sim::ptx::native {

class Code {
public:
  /// `image` is what translate() has given for the program, linked flat with its entries first. Null if the host
  /// will not execute it.
  static std::unique_ptr<Code> load(const Program &program, std::string_view image);
  Code(const Code &) = delete;
  ~Code();

  struct Instruction {
    Entry entries[2] = {}; ///< For part of a warp, and for a whole one. Null unless a stretch starts here.
    const Op *access = nullptr; ///< The op that loads or stores through a window, if it has one.
    uint32_t straight = 0;      ///< The instructions from it up to and with the next branch.
  };

  std::vector<const Op *> firstOps; ///< Both by Op::index.
  std::vector<Instruction> instructions;

private:
  Code() = default;

  std::span<std::byte> mapping_;
};

} // namespace parapet::sim::ptx::native
