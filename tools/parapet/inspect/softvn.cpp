// Which buffers -fparapet=softvn has placed, and why it has not placed the others.
#include "abi/softvn.h"

#include "sim/core/error.h"
#include "tools/parapet/inspect/inspect.h"

#include <fmt/core.h>
#include <sstream>

namespace parapet::tools {
namespace {

bool printSoftVnPass(const InspectedFile &file) {
  const std::string text = file.host.contents(abi::softVnReportSection);
  if (text.empty()) return false;

  const std::string_view header = abi::softVnReportHeader;
  if (!text.starts_with(header))
    throw sim::ConfigurationError("the program's SoftVN report is damaged, or from a newer Parapet");

  fmt::print("softvn: buffers that may have {} KiB or more\n", abi::smallestPlacedBuffer >> 10);
  std::istringstream lines(text.substr(header.size()));
  for (std::string line; std::getline(lines, line);) fmt::print("  {}\n", line);
  return true;
}

const InspectedPass softVnPass("softvn", printSoftVnPass);

} // namespace
} // namespace parapet::tools
