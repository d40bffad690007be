// parapet leak: does a kernel's time depend on its secret?
#pragma once

#include "sim/core/options.h"
#include "tools/parapet/program.h"
#include "tools/parapet/results.h"

namespace parapet::tools {

struct LeakRun {
  const sim::Configuration &configuration;
  const std::vector<std::string> &command;
  const std::filesystem::path &session;
  const RunFiles *files;
  uint64_t samples;
};

/// Both run the program, describe what they find on standard error, and return its results with their `leak`. That
/// has "found", which says whether anything leaked, and "complete", which says whether all could be tested.

/// Repeats each kernel that has secrets, with those fixed and varied.
Results testKernels(const LeakRun &run);
/// Tries to recover the key of examples/aes.cu from its ciphertexts and times.
Results attackAes(const LeakRun &run);

} // namespace parapet::tools
