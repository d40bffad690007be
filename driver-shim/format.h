// The text of a kernel's printf.
#pragma once

#include "sim/ptx/exec/launch.h"

namespace parapet::driver {

struct Formatted {
  std::string text;
  int arguments = 0; ///< How many were used.
};

/// Takes C's conversions, and OpenCL's for vectors ("%v4hld"). At `arguments` lie the values, each aligned to
/// its size: scalars promoted as in C, and vectors as they are, three elements taking the room of four.
/// A malformed conversion is copied to the text. Nothing if the format or a value is not in memory.
std::optional<Formatted> formatForKernel(uint64_t format, uint64_t arguments,
                                         const sim::ptx::MemoryReader &read);

} // namespace parapet::driver
