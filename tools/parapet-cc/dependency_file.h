// The Makefile rules that -M and its relatives write.
#pragma once

#include <string>

namespace parapet::tools::cc {

/// A CUDA source is compiled twice, and may include some headers on one side only. Adds to the host's rule the
/// prerequisites that only the device's has. With `phonyTargets`, each also gets an empty rule, as -MP asks.
std::string mergeRules(const std::string &hostRule, const std::string &deviceRule, bool phonyTargets);

} // namespace parapet::tools::cc
