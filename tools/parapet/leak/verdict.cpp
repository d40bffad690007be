#include "tools/parapet/leak/verdict.h"

#include <numeric>

namespace parapet::tools {
namespace {

using nlohmann::json;

/// The usual threshold of leakage assessment, after Goodwill et al. (2011).
constexpr double significantT = 4.5;

struct Moments {
  explicit Moments(const std::vector<double> &values)
      : mean(std::reduce(values.begin(), values.end()) / double(values.size())) {
    for (const double value : values)
      varianceOfMean += (value - mean) * (value - mean) / double((values.size() - 1) * values.size());
  }

  double mean, varianceOfMean = 0;
};

json summarise(const std::vector<uint64_t> &cycles) {
  if (cycles.empty()) return nullptr;
  return {{"least", std::ranges::min(cycles)},
          {"most", std::ranges::max(cycles)},
          {"mean", std::reduce(cycles.begin(), cycles.end(), 0.0) / double(cycles.size())}};
}

/// Where the fixed secret always takes one time, any other time is the secret's doing, and no statistics are needed.
void judgeTime(json &launch) {
  const json &samples = launch["samples"];
  for (const char *name : {"fixed", "random", "chosen"}) launch[name] = summarise(samples[name]);

  const std::vector<double> fixed = samples["fixed"], random = samples["random"];
  bool depends = launch["stopped"] != 0 && !fixed.empty();
  if (fixed.size() >= 2 && launch["fixed"]["least"] == launch["fixed"]["most"]) {
    for (const char *name : {"random", "chosen"})
      depends |=
          std::ranges::any_of(samples[name], [&](const json &cycles) { return cycles != fixed.front(); });
  } else if (fixed.size() >= 2 && random.size() >= 2) {
    const Moments one(fixed), other(random);
    const double t = (other.mean - one.mean) / std::sqrt(other.varianceOfMean + one.varianceOfMean);
    launch["welch_t"] = t;
    depends |= std::abs(t) > significantT;
  }
  launch["time_depends"] = depends;
}

bool hasLine(const json &lines, std::string_view verdict) {
  return std::ranges::any_of(lines, [&](const json &line) { return line["verdict"] == verdict; });
}

bool leaks(const json &launch) { return launch["time_depends"] || hasLine(launch["lines"], "leaks"); }

/// Empty if the samples are enough to judge by.
std::string shortfallOf(const json &launch) {
  if (launch["lost"] != 0) return "some of its repeats ended without a result";
  if (launch["samples"]["fixed"].size() < 2) return "it does not repeat with its secret as given";
  if (launch["samples"]["random"].size() < 2) return "it faults when its secret is random";
  return "";
}

/// Each line has the worst that any launch has shown of it. One that a launch has decided is no longer undecided.
json mergeLines(const std::vector<json> &tested) {
  const auto rank = [](const json &line) {
    return line["verdict"] == "leaks" ? 2 : line["verdict"] == "hidden" ? 1 : 0;
  };
  std::map<std::tuple<std::string, uint32_t, std::string>, json> byPlace;
  for (const json &launch : tested)
    for (const json &line : launch["lines"]) {
      const auto [entry, isNew] = byPlace.try_emplace({line["file"], line["line"], line["kind"]}, line);
      if (rank(line) > rank(entry->second)) entry->second = line;
    }

  json lines = json::array();
  for (auto &[place, line] : byPlace) {
    line["hidden"] = line["verdict"] == "hidden";
    lines.push_back(std::move(line));
  }
  return lines;
}

} // namespace

json judgeKernel(const std::vector<json> &launches) {
  std::vector<json> tested;
  std::string reason;
  uint64_t reaching = 0;
  for (json launch : launches) {
    reaching += launch.value("reached", true);
    if (reason.empty())
      reason = launch.contains("samples") ? shortfallOf(launch) : launch.value("untested", "");
    if (!launch.contains("samples")) continue;

    judgeTime(launch);
    tested.push_back(std::move(launch));
  }

  // The figures are those of the first launch that leaks.
  const auto leaking = std::ranges::find_if(tested, leaks);
  json kernel = leaking != tested.end() ? *leaking : !tested.empty() ? tested.front() : json::object();
  kernel.erase("symbol");
  kernel.erase("lost");
  kernel.update({{"kernel", launches.front()["kernel"]},
                 {"launches", reaching},
                 {"tested_launches", tested.size()},
                 {"lines", mergeLines(tested)}});

  kernel["secret_bytes"] = 0U;
  for (const json &secret : kernel.value("secrets", json::array()))
    kernel["secret_bytes"] = kernel["secret_bytes"].get<uint64_t>() + secret["bytes"].get<uint64_t>();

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
