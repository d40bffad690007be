// The cores of the computer that Parapet runs on.
#pragma once

#include <sched.h>

namespace parapet::sim {

/// Those that this process may use.
inline unsigned usableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

} // namespace parapet::sim
