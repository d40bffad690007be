// Which files a run's processes use, and a view of the file system in which their changes disturb no other run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <vector>

namespace parapet::tools {

/// All paths are absolute, and name the real files.
struct FileUse {
  struct Version {
    int64_t size, modifiedNanoseconds;
    auto operator<=>(const Version &) const = default;
  };

  /// What the result depends on: the contents of files, as they were when they were opened; the names in folders;
  /// and whether files exist.
  std::set<std::pair<std::string, Version>> read;
  std::set<std::string> listed, found, missed;
  /// Files outside its view that it wrote and read. Two such runs at once would disturb each other.
  std::set<std::string> shared;
};

class RunFiles {
public:
  enum class View : uint8_t { Real, Private };

  /// `folder` exists, and is the run's own. Nothing that the program does within it is logged.
  RunFiles(const std::filesystem::path &folder, View view);

  /// Before the run. Throws std::system_error.
  void create() const;
  /// In the child that is about to become the program. False, with errno, if it cannot enter the view.
  bool enter() const;

  // After the run.

  /// `session` is left out too. Throws ConfigurationError if the log is not whole.
  FileUse use(const std::filesystem::path &session) const;
  /// The files that it has created or changed in its view: where each is, by the real path that it stands for.
  std::map<std::filesystem::path, std::filesystem::path> written() const;

private:
  std::filesystem::path folder_, tree_, log_;
  View view_;
};

/// As JSON, for a sweep. A path's bytes are the code points of its string, since it need not be UTF-8.
std::string describe(const FileUse &use,
                     const std::map<std::filesystem::path, std::filesystem::path> &written);

} // namespace parapet::tools
