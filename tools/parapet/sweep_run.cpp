#include "tools/parapet/sweep_run.h"

#include "driver-shim/report/protocol.h"
#include "sim/core/files.h"
#include "tools/parapet/commands.h"
#include "tools/parapet/program.h"

#include <nlohmann/json.hpp>
#include <sys/wait.h>

namespace parapet::tools {
namespace {

using nlohmann::json;

constexpr const char *totalsFile = "totals.json", *filesFile = "files.json";

/// A path's bytes become the code points of a string, since it need not be UTF-8.
std::string asCodePoints(const std::string &path) {
  std::string text;
  for (const unsigned char byte : path) {
    if (byte >= 0x80) text += char(0xC0 | byte >> 6);
    text += char(byte >= 0x80 ? 0x80 | (byte & 0x3F) : byte);
  }
  return text;
}

json listOf(const std::set<std::string> &paths) {
  json list = json::array();
  for (const std::string &path : paths) list.push_back(asCodePoints(path));
  return list;
}

json listOf(const FileUse::Versions &files) {
  json list = json::array();
  for (const auto &[path, version] : files)
    list.push_back({asCodePoints(path), version.size, version.modifiedNanoseconds});
  return list;
}

std::string describe(const FileUse &use, const WrittenFiles &written) {
  json all{{"read", listOf(use.read)},
           {"found", listOf(use.found)},
           {"listed", listOf(use.listed)},
           {"missed", listOf(use.missed)},
           {"unseen_programs", listOf(use.unseenPrograms)},
           {"work_files", listOf(use.workFiles)},
           {"written", json::object()}};

  for (const auto &[real, own] : written)
    if (std::filesystem::is_regular_file(std::filesystem::symlink_status(own)))
      all["written"][asCodePoints(real)] = asCodePoints(own);
  return all.dump();
}

} // namespace

SweepRun::SweepRun(std::filesystem::path folder) : folder_(std::move(folder)) {
  if (!folder_.empty()) files_.emplace(folder_, RunFiles::View::Private).create();
}

void SweepRun::report(const Results &results, const std::filesystem::path &session) const {
  if (!files_) return;
  sim::writeFile(folder_ / filesFile, describe(files_->use(session), files_->written()));
  sim::writeFile(folder_ / totalsFile, driver::toText(toJson(results)));
}

int track(const std::string &folder, const std::vector<std::string> &command) {
  const RunFiles files(folder, RunFiles::View::Real);
  files.create();

  const int waitStatus = Program(command).run(folder, &files);
  sim::writeFile(std::filesystem::path(folder) / filesFile, describe(files.use(folder), {}));
  return WIFSIGNALED(waitStatus) ? 128 + WTERMSIG(waitStatus) : WEXITSTATUS(waitStatus);
}

} // namespace parapet::tools
