// From an instruction back to the user's source.
#pragma once

#include "abi/bounds_table.h"
#include "sim/ptx/exec/op.h"

namespace parapet::sim::ptx {

struct SourceLocation {
  std::string file; ///< Empty if the code has no line information.
  uint32_t line = 0, column = 0;
};

/// What the bounds pass recorded about an access. Null if the instruction has no site.
const abi::Site *siteOf(const Provenance &provenance);
/// If the bounds pass has marked the instruction as giving the address of a stack variable, the name of that.
std::optional<std::string_view> stackVariableOf(const Provenance &provenance);
SourceLocation sourceOf(const Provenance &provenance);
/// "app.cu:12:5", or failing that the line in the PTX.
std::string describeLocation(const Provenance &provenance);

/// For where a warp stands. Clang does not say from where a header's code was inlined, so for such code this adds
/// the next line of the user's own.
std::string describePosition(const Provenance &provenance);

} // namespace parapet::sim::ptx
