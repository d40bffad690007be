// What a run has taken from the file system, by the log that its processes have kept.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

namespace parapet::tools {

struct FileVersion {
  int64_t size, modifiedNanoseconds;
  auto operator<=>(const FileVersion &) const = default;
};
/// Nothing if there is no such file.
std::optional<FileVersion> versionOf(const std::filesystem::path &path);

/// All paths are absolute, and name the real files.
struct FileUse {
  using Versions = std::set<std::pair<std::string, FileVersion>>;

  // What the result depends on.
  Versions read;  ///< Their contents, as they were when they were opened.
  Versions found; ///< Only their attributes.
  std::set<std::string> listed, missed;
  /// The statically linked programs that it started, whose files the log lacks.
  std::set<std::string> unseenPrograms;

  // Files outside its view.
  /// It wrote them anew, and read them. Two runs at once would disturb each other.
  std::set<std::string> workFiles;
  /// It read what they held, and changed that. The next run starts from there.
  std::set<std::string> stateFiles;
};

/// `tree` holds the run's view. What lies in the `ignored` folders is left out. Throws ConfigurationError if the log
/// is not whole.
FileUse readFileLog(const std::filesystem::path &log, const std::string &tree,
                    std::vector<std::string> ignored);

} // namespace parapet::tools
