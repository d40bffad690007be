// Outliving the signals that end our children, so as to report what they did and to clean up.
#pragma once

#include <sys/types.h>

namespace parapet::tools {

/// From now on, SIGINT, SIGQUIT, SIGTERM and SIGHUP do not end this process, but go to its adopted children. Nor does
/// SIGPIPE end it.
void outliveSignals();
/// The last of those four that has come, or 0.
int interruption();

/// If a sweep has started this process, has it killed when that is.
void endWithSweep();

constexpr unsigned mostChildren = 256;
/// Forks. The child is adopted, and is killed if this process is.
pid_t forkChild();
/// The same, but the child is not adopted.
pid_t forkHelper();

struct EndedChild {
  pid_t process;
  int waitStatus;
};
/// Waits for any child.
EndedChild waitForChild();

} // namespace parapet::tools
