// Several runs' results, side by side.
#pragma once

#include "tools/parapet/results.h"

namespace parapet::tools {

struct ComparedRun {
  std::string name;
  size_t baseline = 0;     ///< The index of the run that it is measured against.
  bool hasBaseline = true; ///< False if an interruption came before that run.
  Results results;
};

/// On standard output.
void printComparison(const std::vector<ComparedRun> &runs);

} // namespace parapet::tools
