#include "tools/parapet/files/run_files.h"

#include "abi/follow.h"
#include "runtime/follow/stand_ins.h"
#include "sim/core/error.h"
#include "sim/core/files.h"
#include "tools/support/installation.h"

#include <nlohmann/json.hpp>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;
using Kind = abi::FileEvent::Kind;

std::optional<FileUse::Version> versionOf(const fs::path &path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileUse::Version{status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

bool isWithin(const std::string &path, const std::string &folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

/// Goes through the log in order, since a file that the run has made before it reads it is no input.
class LogReader {
public:
  LogReader(std::string tree, std::vector<std::string> ignored)
      : tree_(std::move(tree)), ignored_(std::move(ignored)) {}

  void add(const abi::FileEvent &event, const std::string &given, const std::string &resolved) {
    const std::string path =
        isWithin(given, tree_) ? "/" / fs::path(given.substr(tree_.size())) : fs::path(given);
    const std::string name = fs::path(given).lexically_normal();
    const bool inView = isWithin(resolved, tree_);
    if (isIgnored(path) || (!inView && isIgnored(resolved))) return;

    const bool isOwn = inView || made_.contains(name) || made_.contains(resolved);
    switch (event.kind) {
    case Kind::Read:
      if (rewritten_.contains(resolved)) use_.shared.insert(resolved);
      if (!isOwn)
        inputs_.emplace(resolved, std::pair(path, FileUse::Version{event.size, event.modifiedNanoseconds}));
      break;
    case Kind::Listed: use_.listed.insert(path); break;
    case Kind::Found:
      if (!isOwn) use_.found.insert(path);
      break;
    case Kind::Missed:
      if (!isOwn) use_.missed.insert(path);
      break;
    case Kind::Rewritten:
      if (!isOwn) rewritten_.insert(resolved);
      [[fallthrough]];
    case Kind::Made:
      made_.insert(name);
      if (!resolved.empty()) made_.insert(resolved);
      break;
    }
  }

  FileUse finish() && {
    for (const auto &[resolved, input] : inputs_) {
      // A file that the run has itself changed since is where it keeps its state.
      if (made_.contains(resolved) && versionOf(resolved) != input.second)
        use_.shared.insert(resolved);
      else
        use_.read.insert(input);
    }

    std::error_code error;
    std::erase_if(use_.found, [&](const std::string &path) { return !fs::exists(path, error); });
    std::erase_if(use_.missed, [&](const std::string &path) {
      return made_.contains(path) && fs::is_directory(path, error);
    });
    return std::move(use_);
  }

private:
  bool isIgnored(const std::string &path) const {
    // OpenCL's kernel cache is keyed by content.
    return path.find("/parapet/opencl") != std::string::npos ||
           std::ranges::any_of(ignored_, [&](const std::string &folder) { return isWithin(path, folder); });
  }

  std::string tree_;
  std::vector<std::string> ignored_;
  std::set<std::string> made_, rewritten_;
  std::set<std::pair<std::string, std::pair<std::string, FileUse::Version>>>
      inputs_; ///< By their resolved paths.
  FileUse use_;
};

std::string asCodePoints(const std::string &path) {
  std::string text;
  for (const unsigned char byte : path) {
    if (byte >= 0x80) text += char(0xC0 | byte >> 6);
    text += char(byte >= 0x80 ? 0x80 | (byte & 0x3F) : byte);
  }
  return text;
}

} // namespace

RunFiles::RunFiles(const fs::path &folder, View view)
    : folder_(fs::canonical(folder)), tree_(folder_.string() + abi::privateTree), log_(folder_ / "files.log"),
      view_(view) {}

void RunFiles::create() const {
  sim::writeFile(log_, "");
  if (view_ == View::Real) return;

  const std::string realRoot = folder_.string() + abi::privateRealRoot;
  fs::create_symlink("/", realRoot);
  fs::create_symlink(realRoot + "/", tree_);
  if (!follow::makeOwn(folder_.native(), {tree_.native(), fs::current_path().native()}, follow::Own::Folder))
    throw std::system_error(errno, std::generic_category(),
                            "cannot give the run a directory of its own in '" + folder_.string() + "'");
}

bool RunFiles::enter() const {
  setenv(abi::fileLogVariable, log_.c_str(), 1);
  prependToVariable("LD_AUDIT", findOwnFile("libparapet-audit.so"));
  if (view_ == View::Real) return true;

  const std::string directory = tree_.string() + fs::current_path().string();
  setenv(abi::privateRootVariable, folder_.c_str(), 1);
  setenv("PWD", directory.c_str(), 1);
  return chdir(directory.c_str()) == 0;
}

FileUse RunFiles::use(const fs::path &session) const {
  std::ifstream log(log_, std::ios::binary);
  if (!log)
    throw sim::ConfigurationError("cannot keep the list of the run's files in '" + folder_.string() + "'");

  LogReader reader(tree_, {folder_, session, "/proc", "/sys", "/dev"});
  for (abi::FileEvent event{}; log.read(reinterpret_cast<char *>(&event), sizeof event);) {
    std::string given(event.givenBytes, '\0'), resolved(event.resolvedBytes, '\0');
    log.read(given.data(), event.givenBytes).read(resolved.data(), event.resolvedBytes);
    reader.add(event, given, resolved);
  }
  return std::move(reader).finish();
}

std::map<fs::path, fs::path> RunFiles::written() const {
  std::map<fs::path, fs::path> files;
  if (view_ == View::Real) return files;
  for (const fs::directory_entry &entry :
       fs::recursive_directory_iterator(tree_, fs::directory_options::skip_permission_denied)) {
    if (entry.is_symlink() || !entry.is_regular_file()) continue;
    const fs::path real = entry.path().string().substr(tree_.native().size());
    if (versionOf(entry) != versionOf(real)) files.emplace(real, entry);
  }
  return files;
}

std::string describe(const FileUse &use, const std::map<fs::path, fs::path> &written) {
  using nlohmann::json;
  const auto listOf = [](const std::set<std::string> &paths) {
    json list = json::array();
    for (const std::string &path : paths) list.push_back(asCodePoints(path));
    return list;
  };
  json all{{"listed", listOf(use.listed)}, {"found", listOf(use.found)}, {"missed", listOf(use.missed)},
           {"shared", listOf(use.shared)}, {"read", json::array()},      {"written", json::object()}};
  for (const auto &[path, version] : use.read)
    all["read"].push_back({asCodePoints(path), version.size, version.modifiedNanoseconds});
  for (const auto &[real, own] : written) all["written"][asCodePoints(real)] = asCodePoints(own);
  return all.dump();
}

} // namespace parapet::tools
