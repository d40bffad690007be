#include "tools/parapet/leak/plot.h"

#include "driver-shim/report/protocol.h"
#include "sim/core/error.h"
#include "sim/core/files.h"
#include "support/process.h"
#include "tools/support/installation.h"

namespace parapet::tools {

std::string drawLeak(const nlohmann::json &leak, const std::filesystem::path &scratch) {
  const std::filesystem::path input = scratch / "plot.json";
  const std::filesystem::path output = scratch / "plot.svg";
  sim::writeFile(input, driver::toText(leak));

  // LD_PRELOAD still names the libraries that were meant for the user's program.
  const support::ToolResult result = support::runTool(
      {"/usr/bin/env", "-u", "LD_PRELOAD", python(), findOwnFile("plot_leak.py"), input, output});
  if (!result.succeeded)
    throw sim::ConfigurationError(
        "cannot draw the plot. It takes Python with matplotlib, which `parapet doctor` looks for:\n" +
        result.output);

  return sim::readFile(output).value();
}

} // namespace parapet::tools
