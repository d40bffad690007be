#include "tools/parapet/sweep_run.h"

#include "driver-shim/report/protocol.h"
#include "sim/core/files.h"
#include "tools/parapet/commands.h"
#include "tools/parapet/program.h"

#include <nlohmann/json.hpp>
#include <sys/wait.h>

namespace parapet::tools {
namespace {

constexpr const char *totalsFile = "totals.json", *filesFile = "files.json";

} // namespace

SweepRun::SweepRun(std::filesystem::path folder) : folder_(std::move(folder)) {
  if (!folder_.empty()) files_.emplace(folder_, RunFiles::View::Private).create();
}

void SweepRun::report(const nlohmann::json &results, const std::filesystem::path &session) const {
  if (!files_) return;
  sim::writeFile(folder_ / filesFile, describe(files_->use(session), files_->written()));
  sim::writeFile(folder_ / totalsFile, driver::toText(results));
}

int track(const std::string &folder, const std::vector<std::string> &command) {
  const RunFiles files(folder, RunFiles::View::Real);
  files.create();
  const int waitStatus = Program(command).run(folder, &files);
  sim::writeFile(std::filesystem::path(folder) / filesFile, describe(files.use(folder), {}));
  return WIFSIGNALED(waitStatus) ? 128 + WTERMSIG(waitStatus) : WEXITSTATUS(waitStatus);
}

} // namespace parapet::tools
