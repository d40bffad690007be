// The session's CPU, for the runtime of programs that were built with -fparapet=cpu-trace.
#pragma once

#include "sim/cpu/cpu.h"

namespace parapet::driver {

/// Null unless `parapet run` has started the program on a machine that is a CPU, or has one as its host.
sim::cpu::Cpu *tracedCpu();

/// Keeps the driver's own work out of the trace.
struct TraceSwitch {
  bool (*suspend)(); ///< For this thread. Returns whether it was being traced.
  void (*resume)();
  // For a thread that was being traced, in between.
  void (*yield)(bool polls); ///< Gives the program's other threads a turn.
  /// These two go around code that may block, and that leaves the CPU model alone.
  void (*stepOut)();
  void (*stepIn)();
};
/// From now on, the CPU and the GPUs meet at each API call.
void joinClocks(TraceSwitch trace);
/// Timed code calls it after each so many segments. If that code may be polling memory for the GPUs' queued work,
/// they meet there too.
constexpr unsigned segmentsPerMeeting = 1U << 12;
void meetIfPolling();

} // namespace parapet::driver
