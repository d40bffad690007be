// Running another program to its end, with no shell. It is safe within the user's process too.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace parapet::support {

enum class Output : uint8_t { Captured, Shown };

struct ToolResult {
  bool succeeded;     ///< True too if the calling program reaps children itself, and the status is lost.
  int signal;         ///< That ended it, or 0.
  std::string output; ///< Both of its streams, if they were captured.
};

/// The first argument is its path, or a name on the PATH. Throws std::system_error if it cannot be started.
ToolResult runTool(const std::vector<std::string> &arguments, Output output = Output::Captured);

} // namespace parapet::support
