// The kinds of access in a kernel that the bounds checks cannot judge.
#pragma once

#include "sim/ptx/exec/program.h"

namespace parapet::driver {

/// Each in a few words, for the run's verdict. Without `extended`, the checks are those of the paper's hardware.
std::vector<std::string> blindSpotsOf(const sim::ptx::Program &program, bool extended);

} // namespace parapet::driver
