#include "tools/parapet/files/file_use.h"

#include "abi/follow.h"
#include "runtime/follow/path.h"
#include "sim/core/error.h"
#include "tools/parapet/elf_file.h"

#include <fstream>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;
using follow::isWithin;

bool isLinkedStatically(const std::string &program) {
  const ElfFile file(program);
  return !file.sections().empty() && file.contents(".interp").empty();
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

    using Kind = abi::FileEvent::Kind;
    const bool isOwn = made_.contains(name) || made_.contains(resolved);
    const FileVersion version{event.size, event.modifiedNanoseconds};
    switch (event.kind) {
    case Kind::Read:
      if (rewritten_.contains(resolved))
        use_.workFiles.insert(resolved);
      else if (extended_.contains(resolved))
        use_.stateFiles.insert(resolved);
      if (!isOwn && !inView) inputs_.insert({resolved, path, version});
      break;
    case Kind::Executed: programs_.insert(path); break;
    case Kind::Listed: use_.listed.insert(path); break;
    case Kind::Found:
      if (!isOwn) use_.found.emplace(path, version);
      break;
    case Kind::Missed:
      if (!isOwn) use_.missed.insert(path);
      break;
    case Kind::Rewritten:
      if (!isOwn && !inView) rewritten_.insert(resolved);
      markMade(name, resolved);
      break;
    case Kind::Extended:
      if (!isOwn && !inView) extended_.insert(resolved);
      markMade(name, resolved);
      break;
    case Kind::Made: markMade(name, resolved); break;
    }
  }

  FileUse finish() && {
    for (const Input &input : inputs_) {
      if (made_.contains(input.resolved) && versionOf(input.resolved) != input.version)
        use_.stateFiles.insert(input.resolved);
      else
        use_.read.emplace(input.path, input.version);
    }

    // A file that is opened for writing may be left as it was.
    std::erase_if(use_.stateFiles, [&](const std::string &path) {
      const auto input = inputs_.lower_bound({.resolved = path});
      return input != inputs_.end() && input->resolved == path && versionOf(path) == input->version;
    });

    // The next run would find what this one has made or removed, and that must not count as a change.
    std::error_code error;
    std::erase_if(use_.found, [&](const auto &entry) {
      const std::string &path = entry.first;
      return made_.contains(path) || !fs::exists(fs::symlink_status(path, error));
    });
    std::erase_if(use_.missed, [&](const std::string &path) {
      return made_.contains(path) && fs::is_directory(path, error);
    });

    for (const std::string &program : programs_)
      if (isLinkedStatically(program)) use_.unseenPrograms.insert(program);
    return std::move(use_);
  }

private:
  struct Input {
    std::string resolved;
    std::string path; ///< As the run has named it.
    FileVersion version;

    auto operator<=>(const Input &) const = default;
  };

  void markMade(const std::string &name, const std::string &resolved) {
    made_.insert(name);
    if (!resolved.empty()) made_.insert(resolved);
  }

  bool isIgnored(const std::string &path) const {
    // OpenCL's kernel cache is keyed by content.
    return path.find("/parapet/opencl") != std::string::npos ||
           std::ranges::any_of(ignored_, [&](const std::string &folder) { return isWithin(path, folder); });
  }

  std::string tree_;
  std::vector<std::string> ignored_;
  std::set<std::string> made_, rewritten_, extended_, programs_;
  std::set<Input> inputs_;
  FileUse use_;
};

} // namespace

std::optional<FileVersion> versionOf(const fs::path &path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileVersion{status.st_size, follow::nanosecondsOf(status.st_mtim)};
}

FileUse readFileLog(const fs::path &log, const std::string &tree, std::vector<std::string> ignored) {
  std::ifstream file(log, std::ios::binary);
  if (!file)
    throw sim::ConfigurationError("cannot keep the list of the run's files in '" +
                                  log.parent_path().string() + "'");

  LogReader reader(tree, std::move(ignored));
  abi::FileEvent event{};
  while (file.read(reinterpret_cast<char *>(&event), sizeof event)) {
    std::string given(event.givenBytes, '\0');
    std::string resolved(event.resolvedBytes, '\0');
    file.read(given.data(), event.givenBytes);
    file.read(resolved.data(), event.resolvedBytes);
    reader.add(event, given, resolved);
  }
  return std::move(reader).finish();
}

} // namespace parapet::tools
