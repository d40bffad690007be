// A log of the files that a run's processes use, and a view of the file system in which their changes disturb no other
// run. runtime/follow/ keeps both.
#pragma once

#include "tools/parapet/files/file_use.h"

#include <map>

namespace parapet::tools {

/// Where each file, link or empty folder is in a view, by the real path that it stands for.
using WrittenFiles = std::map<std::filesystem::path, std::filesystem::path>;

class RunFiles {
public:
  enum class View : uint8_t { Real, Private };

  /// `folder` exists, and is the run's own. Nothing that the program does within it is logged.
  RunFiles(const std::filesystem::path &folder, View view);

  /// Before the run. Throws std::system_error.
  void create() const;
  /// In the child that is about to become this program. False, with errno, if it cannot enter the view.
  bool enter(const std::filesystem::path &program) const;

  // After the run.

  /// `session` is left out too. Throws ConfigurationError if the log is not whole.
  FileUse use(const std::filesystem::path &session) const;
  /// What it has created, changed or moved in its view.
  WrittenFiles written() const;
  /// Whether someone has changed the real file since the run began.
  bool changedMeanwhile(const std::filesystem::path &real) const;
  /// What the view puts in front of each real path.
  const std::string &tree() const { return tree_; }

private:
  std::filesystem::path realPathOf(const std::filesystem::path &own) const;
  void copyMovedFiles() const;
  bool differsFromReal(const std::filesystem::directory_entry &entry) const;
  int64_t startNanoseconds() const;

  std::filesystem::path folder_, log_;
  std::string tree_, realRoot_;
  View view_;
};

} // namespace parapet::tools
