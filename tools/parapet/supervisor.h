// Running one program under one configuration, for the commands that do so.
#pragma once

#include "sim/core/files.h"
#include "sim/core/options.h"
#include "tools/parapet/commands.h"
#include "tools/parapet/program.h"

#include <nlohmann/json_fwd.hpp>

namespace parapet::tools {

/// Throws ConfigurationError unless the machine can be built, with these protections on it.
sim::Configuration configure(const RunArguments &arguments);

/// Runs the program, and returns what --stats writes. The folder is new, but may hold requests to the
/// program's processes (driver-shim/report/protocol.h).
nlohmann::json supervise(const Program &program, const sim::Configuration &configuration,
                         const sim::TemporaryFolder &session);

} // namespace parapet::tools
