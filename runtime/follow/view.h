// Where a path that the program names leads, in a run that has its own view of the file system.
#pragma once

#include "runtime/follow/path.h"

namespace parapet::follow {

/// Empty if the run has no view.
std::string_view viewRoot();

/// A relative path leads into the view by itself. An absolute one that names the real working directory, or something
/// in it, is taken there too, so that both names mean the same file.
class Place {
public:
  enum class Use : uint8_t {
    Read, ///< A file that someone else has made since the run began is found too.
    Change,
    Append, ///< By an absolute path, that is a log which all runs share, unless this one has its own version.
    Load,   ///< A program or a library keeps its path, unless the run has its own version.
  };

  Place(int folder, const char *given, Use use);

  /// What to pass to the C library.
  int folder() const { return moved_ ? AT_FDCWD : folder_; }
  const char *text() const { return moved_ ? absolute_.text() : given_; }

  const Path &absolute() const { return absolute_; }

private:
  void enterView(Use use);
  void findNewcomer();

  int folder_;
  const char *given_;
  Path absolute_;
  bool moved_ = false;
};

} // namespace parapet::follow
