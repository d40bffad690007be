// parapet sweep and parapet reproduce, which are written in Python (tools/sweep).
#include "sim/core/error.h"
#include "support/argv.h"
#include "tools/parapet/commands.h"
#include "tools/support/installation.h"

#include <cstring>
#include <fmt/core.h>
#include <unistd.h>

namespace parapet::tools {

int sweep(std::vector<std::string> words) {
  words.insert(words.begin(), {python(), "-B", findOwnFile("python/main.py"), installationRoot()});
  execvp(words[0].c_str(), support::argvOf(words).data());
  throw sim::ConfigurationError(
      fmt::format("cannot run {}: {}; set PARAPET_PYTHON to a Python of version 3.11 or later", words[0],
                  std::strerror(errno)));
}

} // namespace parapet::tools
