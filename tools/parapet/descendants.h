// Waiting for a program, and for every process that it leaves behind.
#pragma once

#include "sim/core/processes.h"

#include <set>
#include <vector>

namespace parapet::tools {

class Descendants {
public:
  /// From now on this process adopts orphans. The children that it has already, such as a shell's for `2> >(tee log)`,
  /// are no part of the run.
  Descendants();

  /// Returns the program's wait status, once all have ended. After an interruption, the rest are told to end.
  int waitForAll(pid_t program) const;

private:
  std::vector<sim::ProcessStatus> running() const;
  void waitForStragglers() const;

  std::set<pid_t> priorChildren_;
};

} // namespace parapet::tools
