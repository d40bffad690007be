// parapet compare: one program, unprotected and under each list of protections, several runs at a time.
#include "abi/exit_status.h"
#include "driver-shim/report/protocol.h"
#include "sim/core/error.h"
#include "sim/core/files.h"
#include "sim/core/host_cores.h"
#include "tools/parapet/output_file.h"
#include "tools/parapet/results.h"
#include "tools/parapet/signals.h"
#include "tools/parapet/supervisor.h"

#include <csignal>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int comparisonFormat = 1;

std::string contentsOf(const fs::path &path) { return sim::readFile(path).value_or(""); }

void redirect(int stream, const fs::path &path, int flags) {
  const int file = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (file < 0 || dup2(file, stream) < 0) throw std::system_error(errno, std::generic_category(), path);
}

/// A `parapet run` of its own, whose output and results go to files beside `stem`.
void startRun(RunArguments arguments, const std::string &stem) {
  if (forkChild() != 0) return;
  int status = abi::exitBadUsage;
  try {
    // A file can be read from its start by each run. A pipe or a terminal cannot.
    redirect(STDIN_FILENO, fs::is_regular_file("/dev/stdin") ? "/dev/stdin" : "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, stem + ".out", O_WRONLY | O_CREAT);
    redirect(STDERR_FILENO, stem + ".err", O_WRONLY | O_CREAT);
    arguments.statsFile = stem + ".json";
    status = run(arguments);
  } catch (const std::exception &error) {
    fmt::print(stderr, "parapet: {}\n", error.what());
  }
  std::_Exit(status);
}

void runAll(const std::vector<RunArguments> &runs, const fs::path &folder, unsigned jobs) {
  outliveSignals();
  for (size_t started = 0, ended = 0; ended < started || (started < runs.size() && !interrupted());) {
    if (started < runs.size() && started - ended < jobs && !interrupted()) {
      startRun(runs[started], folder / std::to_string(started));
      ++started;
    } else {
      waitForChild(-1);
      ++ended;
    }
    if (isatty(STDERR_FILENO) == 1)
      fmt::print(stderr, "\r\033[Kparapet: {} of {} runs done", ended, runs.size());
  }
  if (isatty(STDERR_FILENO) == 1) fmt::print(stderr, "\r\033[K");
}

} // namespace

int compare(const RunArguments &arguments, unsigned jobs) {
  if (arguments.protections.empty())
    throw sim::ConfigurationError("nothing to compare; give --protect once for each protected run");
  std::vector<std::string> names{"unprotected"};
  std::vector<RunArguments> runs{arguments};
  runs[0].protections = {};
  for (const std::string &list : arguments.protections) {
    names.push_back(list);
    runs.emplace_back(arguments).protections = {list};
  }
  for (const RunArguments &each : runs) configure(each);
  const OutputFile stats(arguments.statsFile);
  const Program checked(arguments.command);
  const sim::TemporaryFolder folder;
  runAll(runs, folder.path(), std::min(jobs == 0 ? sim::usableCores() : jobs, mostChildren));

  std::vector<json> results;
  int status = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::string stem = folder.path() / std::to_string(i), output = contentsOf(stem + ".out");
    const json &result = results.emplace_back(json::parse(contentsOf(stem + ".json"), nullptr, false));
    if (result.is_discarded()) {
      fmt::print(stderr, "{}parapet: the run '{}' gave no results\n", contentsOf(stem + ".err"), names[i]);
      return interrupted() ? 128 + SIGINT : abi::exitBadUsage;
    }
    if (result["exit_status"] != 0)
      fmt::print(stderr, "parapet: the run '{}' failed, and wrote:\n{}{}", names[i], output,
                 contentsOf(stem + ".err"));
    else if (output != contentsOf(folder.path() / "0.out"))
      fmt::print(stderr, "parapet: under {}, the program's output is not that of the unprotected run\n",
                 names[i]);
    if (status == 0 || result["exit_status"] == abi::exitViolation) status = result["exit_status"];
  }
  printComparison(results, names);
  if (stats.wanted())
    stats.write(driver::toText({{"format", comparisonFormat}, {"runs", results}}, 2) + "\n");
  return status;
}

} // namespace parapet::tools
