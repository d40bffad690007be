// The ways in which parapet-cc fails.
#pragma once

#include "sim/core/error.h"

namespace parapet::tools::cc {

/// Bad usage, or an installation that lacks something.
using UsageError = sim::ConfigurationError;

/// A child process failed, and has said why.
struct ToolFailed : std::exception {};

} // namespace parapet::tools::cc
