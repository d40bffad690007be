// Child processes, and the files that pass between them.
#pragma once

#include "sim/core/files.h"
#include "support/process.h"
#include "tools/parapet-cc/words.h"

#include <filesystem>

namespace parapet::tools::cc {

using support::Output;

/// Runs the program at `command[0]`, or the one of that name on the PATH, with no shell, and says whether it succeeded.
bool runProcess(const Arguments &command, Output output = Output::Shown);

/// Throws UsageError.
std::string readFile(const std::filesystem::path &path);
using sim::TemporaryFolder;
using sim::writeFile;

} // namespace parapet::tools::cc
