// Child processes, and the files that pass between them.
#pragma once

#include "sim/core/files.h"

#include <filesystem>
#include <string>
#include <vector>

namespace parapet::tools::cc {

using Arguments = std::vector<std::string>;

inline Arguments &operator+=(Arguments &arguments, const Arguments &more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

enum class Output { Shown, Discarded };

/// Runs the program at `command[0]`, with no shell, and says whether it succeeded.
bool runProcess(const Arguments &command, Output output = Output::Shown);

/// As one would type it into a shell.
std::string quoteCommand(const Arguments &command);

/// Splits at white space and at `separators`, except within quotes or after a backslash.
Arguments splitWords(std::string_view text, std::string_view separators = "");

/// Throws UsageError.
std::string readFile(const std::filesystem::path &path);
using sim::TemporaryFolder;
using sim::writeFile;

} // namespace parapet::tools::cc
