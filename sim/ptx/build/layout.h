// The last step of decoding: from a draft to the ops that run.
#pragma once

#include "sim/ptx/build/draft.h"
#include "sim/ptx/exec/program.h"

namespace parapet::sim::ptx {

/// Allocates registers, ranks the instructions, resolves jumps, and fills in the routine.
void layOut(const Draft &draft, Routine &routine, Program &program);

} // namespace parapet::sim::ptx
