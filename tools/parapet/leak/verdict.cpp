#include "tools/parapet/leak/verdict.h"

#include <cassert>
#include <numeric>

namespace parapet::tools {
namespace {

using nlohmann::json;

/// The usual threshold of leakage assessment, after Goodwill et al. (2011).
constexpr double significantT = 4.5;

struct Moments {
  double mean, varianceOfMean;
};

Moments momentsOf(const std::vector<double> &values) {
  assert(values.size() >= 2);
  const double mean = std::reduce(values.begin(), values.end()) / double(values.size());

  double varianceOfMean = 0;
  for (const double value : values)
    varianceOfMean += (value - mean) * (value - mean) / double((values.size() - 1) * values.size());
  return {mean, varianceOfMean};
}

double welchT(const Moments &fixed, const Moments &random) {
  return (random.mean - fixed.mean) / std::sqrt(random.varianceOfMean + fixed.varianceOfMean);
}

json summariseCycles(const std::vector<uint64_t> &cycles) {
  if (cycles.empty()) return nullptr;
  return {{"least", std::ranges::min(cycles)},
          {"most", std::ranges::max(cycles)},
          {"mean", std::reduce(cycles.begin(), cycles.end(), 0.0) / double(cycles.size())}};
}

/// Where the fixed secret always takes one time, any other time is the secret's doing, and no statistics are needed.
void judgeTime(json &launch) {
  const json &samples = launch["samples"];
  for (const char *name : {"fixed", "random", "chosen"}) launch[name] = summariseCycles(samples[name]);

  const std::vector<double> fixed = samples["fixed"];
  const std::vector<double> random = samples["random"];

  // A repeat that had to be stopped took longer than any that ended.
  bool depends = launch["stopped"] != 0 && !fixed.empty();
  if (fixed.size() >= 2 && launch["fixed"]["least"] == launch["fixed"]["most"]) {
    for (const char *name : {"random", "chosen"})
      depends |=
          std::ranges::any_of(samples[name], [&](const json &cycles) { return cycles != fixed.front(); });
  } else if (fixed.size() >= 2 && random.size() >= 2) {
    const double t = welchT(momentsOf(fixed), momentsOf(random));
    launch["welch_t"] = t;
    depends |= std::abs(t) > significantT;
  }
  launch["time_depends"] = depends;
}

bool hasLine(const json &lines, std::string_view verdict) {
  return std::ranges::any_of(lines, [&](const json &line) { return line["verdict"] == verdict; });
}

bool launchLeaks(const json &launch) { return launch["time_depends"] || hasLine(launch["lines"], "leaks"); }

/// Empty if the samples are enough to judge by.
std::string shortfallOf(const json &launch) {
  if (launch["lost"] != 0) return "some of its repeats ended without a result";
  if (launch["samples"]["fixed"].size() < 2) return "it does not repeat with its secret as given";
  if (launch["samples"]["random"].size() < 2) return "it faults when its secret is random";
  return "";
}

int severityOf(const json &line) {
  if (line["verdict"] == "leaks") return 2;
  if (line["verdict"] == "hidden") return 1;
  return 0;
}

/// Each line has the worst that any launch has shown of it. One that a launch has decided is no longer undecided.
json mergeLines(const std::vector<json> &tested) {
  std::map<std::tuple<std::string, uint32_t, std::string>, json> byPlace;
  for (const json &launch : tested)
    for (const json &line : launch["lines"]) {
      const auto [entry, isNew] = byPlace.try_emplace({line["file"], line["line"], line["kind"]}, line);
      if (severityOf(line) > severityOf(entry->second)) entry->second = line;
    }

  json lines = json::array();
  for (auto &[place, line] : byPlace) {
    line["hidden"] = line["verdict"] == "hidden";
    lines.push_back(std::move(line));
  }
  return lines;
}

uint64_t secretBytesOf(const json &launch) {
  uint64_t bytes = 0;
  for (const json &secret : launch.value("secrets", json::array())) bytes += secret["bytes"].get<uint64_t>();
  return bytes;
}

} // namespace

json judgeKernel(const std::vector<json> &launches) {
  assert(!launches.empty());

  std::vector<json> tested;
  std::string reason; // Why the kernel counts as untested, unless it leaks.
  uint64_t reaching = 0;
  for (json launch : launches) {
    if (launch.value("reached", true)) ++reaching;
    if (reason.empty())
      reason = launch.contains("samples") ? shortfallOf(launch) : launch.value("untested", "");
    if (!launch.contains("samples")) continue;

    judgeTime(launch);
    tested.push_back(std::move(launch));
  }

  // The figures are those of the first launch that leaks, or else of the first that was tested.
  const auto leaking = std::ranges::find_if(tested, launchLeaks);
  json kernel = json::object();
  if (leaking != tested.end())
    kernel = *leaking;
  else if (!tested.empty())
    kernel = tested.front();

  kernel.erase("symbol");
  kernel.erase("lost");
  kernel.update({{"kernel", launches.front()["kernel"]},
                 {"launches", reaching},
                 {"tested_launches", tested.size()},
                 {"lines", mergeLines(tested)},
                 {"secret_bytes", secretBytesOf(kernel)}});

  if (reason.empty() && tested.empty()) reason = "no launch reached its secret";
  if (reason.empty() && hasLine(kernel["lines"], "undecided"))
    reason = "a secret reaches a line at which no repeat showed its effect";

  if (leaking != tested.end())
    kernel.update({{"verdict", "leaks"}, {"depends", true}});
  else if (!reason.empty())
    kernel.update({{"verdict", "untested"}, {"depends", nullptr}, {"reason", reason}});
  else
    kernel.update({{"verdict", "constant"}, {"depends", false}});
  return kernel;
}

} // namespace parapet::tools
