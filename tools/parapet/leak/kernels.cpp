// The test of fixed against random secrets.
#include "driver-shim/report/protocol.h"
#include "sim/core/error.h"
#include "tools/parapet/leak/leak.h"
#include "tools/parapet/numbers.h"
#include "tools/parapet/output_file.h"
#include "tools/parapet/supervisor.h"

#include <fstream>
#include <numeric>

namespace parapet::tools {
namespace {

using nlohmann::json;

/// The usual threshold of leakage assessment, after Goodwill et al. (2011).
constexpr double significantT = 4.5;

struct Sample {
  explicit Sample(const std::vector<double> &values)
      : mean(std::reduce(values.begin(), values.end()) / double(values.size())),
        least(std::ranges::min(values)), most(std::ranges::max(values)) {
    for (const double value : values)
      meanVariance += (value - mean) * (value - mean) / double((values.size() - 1) * values.size());
  }
  std::string text() const {
    return grouped(uint64_t(least)) + (least == most ? "" : " to " + grouped(uint64_t(most)));
  }

  double mean, least, most, meanVariance = 0;
};

/// Where the fixed secret always gives one value, any other value is the secret's doing, and no statistics are needed.
json judge(const json &values) {
  const Sample fixed(values["fixed"]), random(values["random"]);
  json verdict{{"fixed", fixed.text()}, {"random", random.text()}};
  if (fixed.least == fixed.most) {
    verdict["depends"] = random.least != fixed.least || random.most != fixed.most;
  } else {
    const double t = verdict["welch_t"] =
        (random.mean - fixed.mean) / std::sqrt(random.meanVariance + fixed.meanVariance);
    verdict["depends"] = std::abs(t) > significantT;
  }
  return verdict;
}

std::string evidence(const json &verdict, std::string_view unit) {
  return fmt::format("{} {} with the secret fixed, {} with it random{}", verdict["fixed"].get<std::string>(),
                     unit, verdict["random"].get<std::string>(),
                     verdict.contains("welch_t")
                         ? fmt::format("; Welch's t is {:.1f}", verdict["welch_t"].get<double>())
                         : "");
}

json judgeKernel(const json &replayed, uint64_t samples) {
  const std::string name = replayed["kernel"];
  const size_t fixed = replayed["cycles"]["fixed"].size(), random = replayed["cycles"]["random"].size();
  if (std::min(fixed, random) < 2) {
    fmt::print(stderr, "parapet: {} cannot be tested: it faults when its secret is {}\n", name,
               fixed < 2 ? "as given" : "random");
    return {{"kernel", name}, {"depends", nullptr}};
  }
  json kernel = judge(replayed["cycles"]);
  fmt::print(stderr, "parapet: the time of {} {} on its secret of {}\n  {} repeats: {}\n", name,
             kernel["depends"]            ? "DEPENDS"
             : kernel.contains("welch_t") ? "shows no dependence"
                                          : "does not depend",
             counted(replayed["secret_bytes"], "byte"), fixed + random, evidence(kernel, "cycles"));
  if (fixed + random != samples)
    fmt::print(stderr, "  {} more faulted, and are left out\n", samples - fixed - random);
  kernel["kernel"] = name;
  kernel["lines"] = json::array();
  for (const json &line : replayed["lines"]) {
    json verdict = judge(line["requests"]);
    if (!verdict["depends"]) continue;
    fmt::print(stderr, "  {}:{}: {}\n", line["file"].get<std::string>(), line["line"].get<int>(),
               evidence(verdict, "requests"));
    verdict.update({{"file", line["file"]}, {"line", line["line"]}});
    kernel["lines"].push_back(std::move(verdict));
  }
  if (kernel["depends"] && kernel["lines"].empty())
    fmt::print(
        stderr,
        "  No line's number of requests does. The cause may be a branch or a bank conflict (see `parapet "
        "inspect`),\n"
        "  or which blocks are asked for, and in what order (try --set coalescing.dummies=bounded).\n");
  return kernel;
}

} // namespace

json testKernels(const LeakRun &run) {
  OutputFile(run.session / driver::replayRequestFile).write(std::to_string(run.samples));
  json results = supervise(Program(run.command), run.configuration, run.session, run.files);

  json &leak = results["leak"] = {{"found", false}, {"kernels", json::array()}};
  std::ifstream replayed(run.session / driver::replayResultsFile);
  for (std::string line; std::getline(replayed, line);) {
    leak["kernels"].push_back(judgeKernel(json::parse(line), run.samples));
    if (leak["kernels"].back()["depends"] == true) leak["found"] = true;
  }
  if (leak["kernels"].empty() && results["exit_status"] == 0)
    throw sim::ConfigurationError(
        "no kernel had a secret in its arguments, buffers or variables. Mark one with "
        "PARAPET_SECRET, and build with -fparapet=secrets");
  return results;
}

} // namespace parapet::tools
