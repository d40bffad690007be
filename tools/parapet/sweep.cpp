// parapet sweep and parapet reproduce, which are written in Python (tools/sweep).
#include "sim/core/error.h"
#include "tools/parapet/commands.h"
#include "tools/support/installation.h"

#include <cstring>
#include <fmt/core.h>
#include <unistd.h>

namespace parapet::tools {

int sweep(std::vector<std::string> words) {
  words.insert(words.begin(), {python(), "-B", findOwnFile("python/main.py"), installationRoot()});
  std::vector<char *> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  execvp(pointers[0], pointers.data());
  throw sim::ConfigurationError(
      fmt::format("cannot run {}: {}; set PARAPET_PYTHON to a Python of version 3.11 or later", words[0],
                  std::strerror(errno)));
}

} // namespace parapet::tools
