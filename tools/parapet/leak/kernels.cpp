// Runs a program with its launches repeated, and judges each kernel that has a secret.
#include "driver-shim/report/protocol.h"
#include "sim/core/error.h"
#include "tools/parapet/leak/leak.h"
#include "tools/parapet/leak/verdict.h"
#include "tools/parapet/output_file.h"
#include "tools/parapet/results.h"
#include "tools/parapet/supervisor.h"

#include <fstream>
#include <set>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// For each kernel, in the order in which they first ran.
std::vector<std::vector<json>> readLaunches(const fs::path &session) {
  std::set<fs::path> files;
  for (const fs::directory_entry &entry : fs::directory_iterator(session))
    if (entry.path().filename().string().starts_with(driver::replayResultsFile)) files.insert(entry.path());

  std::vector<std::vector<json>> kernels;
  std::map<std::string, size_t> indices;
  for (const fs::path &path : files) {
    std::ifstream file(path);
    // A last line with no line break is one that a process did not live to finish.
    for (std::string line; std::getline(file, line) && !file.eof();) {
      json launch = json::parse(line);
      const auto [entry, isNew] = indices.try_emplace(launch["symbol"], kernels.size());
      if (isNew) kernels.emplace_back();
      kernels[entry->second].push_back(std::move(launch));
    }
  }
  return kernels;
}

/// The kernels that did not run may have had secrets.
bool ranAllKernels(const Results &results) {
  return !results.partial && results.refusedLaunches == 0 && results.droppedLaunches == 0;
}

} // namespace

Results testKernels(const LeakRun &run) {
  OutputFile(run.session / driver::replayRequestFile).write(std::to_string(run.samples));
  Results results = supervise(Program(run.command), run.configuration, run.session, run.files);

  json kernels = json::array();
  for (const std::vector<json> &launches : readLaunches(run.session)) {
    kernels.push_back(judgeKernel(launches));
    say(describeKernel(kernels.back()));
  }

  if (!ranAllKernels(results))
    say("not every kernel that the program launched has run, so not every one could be tested");
  else if (kernels.empty() && results.exitStatus == 0)
    throw sim::ConfigurationError(
        "no kernel had a secret. Mark one with PARAPET_SECRET, and build with parapet-cc");

  const auto anyKernel = [&](std::string_view verdict) {
    return std::ranges::any_of(kernels, [&](const json &kernel) { return kernel["verdict"] == verdict; });
  };
  results.leak = json{{"found", anyKernel("leaks")},
                      {"complete", !anyKernel("untested") && ranAllKernels(results)},
                      {"kernels", kernels}};
  return results;
}

} // namespace parapet::tools
