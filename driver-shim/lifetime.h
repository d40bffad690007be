// The events of a process's life at which its session must act: forks, exits of every kind, and fatal signals.
#pragma once

namespace parapet::driver {

/// Has exit handlers that are registered from now on run before the session's last report.
void watchExitAndFork();
/// Once the session exists: has it report also when the process calls _exit or exec, or gets a signal that would end
/// it and that the program leaves to its default action.
void watchDepartures();

/// During exit: makes the last report once more, after the handler that is running now.
void finishAgainAtExit();

/// Ends the process with no further work or report.
[[noreturn]] void endAtOnce(int status);

/// Whether such a signal has come while this process was in the driver.
bool isInterrupted();
/// If so, reports what has run up to now, and ends the process by that signal. Needs the lock, and a machine that is
/// not in the middle of an event.
void endIfInterrupted();

} // namespace parapet::driver
