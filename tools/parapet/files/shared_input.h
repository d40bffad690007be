// An input stream of this process that each of several runs reads from the same start.
#pragma once

#include <filesystem>
#include <string>
#include <sys/types.h>
#include <vector>

namespace parapet::tools {

/// A file is opened anew for each run. What comes from a pipe is kept in a file as the runs ask for it, so a pipe that
/// never ends, or that no run reads, holds nothing up. A terminal gives them nothing.
class SharedInput {
public:
  SharedInput(int descriptor, std::filesystem::path spool);

  /// Standard input, and the pipes that a command names, as a shell does for `<(...)`.
  static std::vector<int> descriptorsFor(const std::vector<std::string> &command);

  int descriptor() const { return descriptor_; }
  /// A new descriptor that gives all of the input. The process that feeds it, if any, is added to `feeders`.
  int openForRun(std::vector<pid_t> &feeders) const;

private:
  [[noreturn]] void feed(int pipe) const;
  bool extendSpool(int spool, off_t known) const;

  int descriptor_;
  std::filesystem::path spool_;
  mode_t type_ = 0; ///< Such as S_IFIFO. 0 for a terminal, or a descriptor that is not open.
};

} // namespace parapet::tools
