// What Parapet's passes have recorded in a module: its sites, and the tables that protections read.
#pragma once

#include "abi/bounds_table.h"
#include "sim/ptx/parse/syntax.h"

namespace parapet::sim::ptx {

/// Empty unless a pass has run. The first call decodes it, and throws Unsupported if it is corrupt or of another
/// version. Image::add() makes that call, so that the threads of a functional run only read.
const abi::BoundsTable &compilerTableOf(const Module &module);

} // namespace parapet::sim::ptx
