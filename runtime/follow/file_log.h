// Notes which files this process uses, if the run has asked for that.
#pragma once

#include "abi/follow.h"
#include "runtime/follow/path.h"

namespace parapet::follow {

bool logsFiles();

/// `path` is absolute. `descriptor` has the file open, or is -1.
void logFile(abi::FileEvent::Kind kind, const Path &path, int descriptor = -1);
/// For a file whose attributes, or whose existence, the program has asked about.
void logProbe(const Path &path);
/// For a file that the kernel or the loader is about to read. False if it is missing, which is logged too.
bool logLoad(const char *path);

} // namespace parapet::follow
