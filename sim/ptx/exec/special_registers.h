// %tid, %clock and the other read-only registers.
#pragma once

#include "sim/ptx/exec/op.h"

namespace parapet::sim::ptx {

struct SpecialRegister {
  Handler read; ///< Writes its first operand.
  int64_t immediate;
  bool varies; ///< With time.
};

std::optional<SpecialRegister> findSpecialRegister(std::string_view name, bool wide);

} // namespace parapet::sim::ptx
