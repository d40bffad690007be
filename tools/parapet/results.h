// A run's results: the reports of its processes, merged into what --stats writes (docs/running.md).
//
// A run may have millions of kernels and copies. They stay in the session's folder until they are printed, and the
// JSON value has all the rest.
#pragma once

#include "driver-shim/report/warning.h"

#include <filesystem>
#include <nlohmann/json.hpp>

namespace parapet::tools {

/// Each process has a machine of its own. They count as having run one after another.
nlohmann::json mergeReports(const std::filesystem::path &session);

/// `kind` is "kernel" or "copy".
void forEachActivity(const std::filesystem::path &session, std::string_view kind,
                     const std::function<void(const nlohmann::json &)> &visit);

/// With the kernels and copies. Each line but the first is indented by `depth` more levels.
void printResults(FILE *file, const nlohmann::json &results, const std::filesystem::path &session,
                  unsigned depth = 0);

/// The kernels and copies, in the Trace Event Format that Perfetto opens.
void printTrace(FILE *file, const nlohmann::json &results, const std::filesystem::path &session);

/// 0 if the run had no such counter.
uint64_t counter(const nlohmann::json &results, const std::string &name);

/// Unless the results have it already.
void addWarning(nlohmann::json &results, const driver::Warning &warning);

/// A few lines for people. `explain` adds where the issue slots and the memory requests went.
std::string summarise(const nlohmann::json &results, bool explain);

/// Writes "parapet: MESSAGE" on standard error, which may be a pipe that has closed.
void say(const std::string &message);

} // namespace parapet::tools
