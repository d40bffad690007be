#include "tools/parapet/untimed_share.h"

#include "sim/gpu/limits.h"
#include "tools/parapet/results.h"

#include <cmath>
#include <fmt/core.h>

namespace parapet::tools {
namespace {

using nlohmann::json;

// The untimed code's time is measured on the host, so it differs from run to run. A share counts as 0 if it is small,
// or if it comes from a few short calls, such as those with which any program starts and prints its answer.
constexpr double leastShare = 0.05;
constexpr double leastNanoseconds = 1e6;
constexpr uint64_t leastCalls = 1000;

double timedNanoseconds(const Results &results, const sim::Configuration &configuration) {
  const json &options = results.configuration.options;
  if (options["cpu.enabled"]) return 1000 * double(results.cycles) / options["cpu.clock_mhz"].get<double>();
  return 1000 * double(results.elapsedCycles) / double(sim::DeviceLimits(configuration).clockMegahertz);
}

} // namespace

void addUntimedShare(Results &results, uint64_t untimedNanoseconds, const sim::Configuration &configuration) {
  const auto untimed = double(untimedNanoseconds);
  if (untimed == 0 || (untimed < leastNanoseconds && results.counter("cpu.untimed_calls") < leastCalls))
    return;

  const double share = untimed / (untimed + timedNanoseconds(results, configuration));
  if (share < leastShare) return;
  results.untimedShare = std::round(100 * share) / 100;
  results.addWarning({"untimed-code",
                      "a real share of the time goes to code that is not timed, such as a library's. "
                      "The cycles, and what a protection adds to them, cover only the rest"});
}

std::string untimedShareText(const Results &results) {
  const double share = results.untimedShare;
  if (share == 0) return "";
  return share == 1 ? "over 99%" : fmt::format("about {:.0f}%", 100 * share);
}

} // namespace parapet::tools
