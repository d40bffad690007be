// The libraries that --plugin names.
#pragma once

#include "sim/core/options.h"

namespace parapet::tools {

/// Loads each of them once. Throws ConfigurationError for one that was not built against this Parapet's headers,
/// before any of its code has run.
std::vector<sim::Plugin> checkAndLoadPlugins(const std::vector<std::string> &paths);

} // namespace parapet::tools
