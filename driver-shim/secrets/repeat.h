// Which repeat of a launch this is, when `parapet leak` runs it again and again from one state.
#pragma once

#include "sim/ptx/exec/launch.h"

namespace parapet::driver {

extern const sim::Slot<uint32_t> repeatSlot;

/// 0 for the launch that the program made. Random choices differ by it.
inline uint32_t repeatOf(const sim::ptx::Launch &launch) {
  const uint32_t *repeat = repeatSlot.find(launch);
  return repeat ? *repeat : 0;
}

} // namespace parapet::driver
