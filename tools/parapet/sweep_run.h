// What a run does besides when a sweep has started it (tools/sweep/running.py).
#pragma once

#include "tools/parapet/files/run_files.h"
#include "tools/parapet/results.h"

#include <optional>

namespace parapet::tools {

/// The run gets a view of the file system in the sweep's folder for it, and leaves there its totals, totals.json, and
/// the files that it has used, files.json.
class SweepRun {
public:
  /// With no folder, it does nothing.
  explicit SweepRun(std::filesystem::path folder);

  const RunFiles *files() const { return files_ ? &*files_ : nullptr; }
  void report(const Results &results, const std::filesystem::path &session) const;

private:
  std::filesystem::path folder_;
  std::optional<RunFiles> files_;
};

} // namespace parapet::tools
