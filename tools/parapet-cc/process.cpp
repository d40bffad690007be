// Child processes, and the files that pass between them.
#include "tools/parapet-cc/process.h"

#include "tools/parapet-cc/errors.h"

#include <fmt/core.h>

#include <csignal>
#include <cstring>

namespace parapet::tools::cc {

bool runProcess(const Arguments &command, Output output) {
  // If a parent has left SIGCHLD ignored, every status would be lost, and a step that failed would seem to succeed.
  std::signal(SIGCHLD, SIG_DFL);

  try {
    const support::ToolResult result = support::runTool(command, output);
    if (result.signal != 0)
      throw std::runtime_error(fmt::format("{} was ended by signal {}", command[0], result.signal));
    return result.succeeded;
  } catch (const std::system_error &error) {
    throw UsageError(error.what());
  }
}

std::string readFile(const std::filesystem::path &path) {
  if (std::optional<std::string> contents = sim::readFile(path)) return std::move(*contents);
  throw UsageError(fmt::format("cannot read '{}': {}", path.string(), std::strerror(errno)));
}

} // namespace parapet::tools::cc
