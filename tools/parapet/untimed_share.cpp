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

double timedNanoseconds(const json &results, const sim::Configuration &configuration) {
  const json &options = results["configuration"]["options"];
  if (options["cpu.enabled"])
    return 1000 * results["cycles"].get<double>() / options["cpu.clock_mhz"].get<double>();
  return 1000 * results["elapsed_cycles"].get<double>() /
         double(sim::DeviceLimits(configuration).clockMegahertz);
}

} // namespace

void addUntimedShare(json &results, const sim::Configuration &configuration) {
  const double untimed = results.value("untimed_nanoseconds", 0.0);
  results.erase("untimed_nanoseconds");
  results["untimed_share"] = 0;

  if (untimed == 0 || (untimed < leastNanoseconds && counter(results, "cpu.untimed_calls") < leastCalls))
    return;

  const double share = untimed / (untimed + timedNanoseconds(results, configuration));
  if (share < leastShare) return;
  results["untimed_share"] = std::round(100 * share) / 100;
  addWarning(results,
             {"untimed-code", "a real share of the time goes to code that is not timed, such as a library's. "
                              "The cycles, and what a protection adds to them, cover only the rest"});
}

std::string untimedShareText(const json &results) {
  const double share = results["untimed_share"];
  if (share == 0) return "";
  return share == 1 ? "over 99%" : fmt::format("about {:.0f}%", 100 * share);
}

} // namespace parapet::tools
