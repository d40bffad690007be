// The functions that a driver provides to kernels: printf, malloc, free and assert.
#pragma once

#include "sim/ptx/exec/op.h"

namespace parapet::sim::ptx {

/// The handler of a call whose immediate is the offset of the frame's call area. Null for other names.
Handler findBuiltin(std::string_view name);

} // namespace parapet::sim::ptx
