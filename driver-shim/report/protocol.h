// How `parapet run` and the processes that it starts talk.
//
// An environment variable names a private folder. The supervisor leaves the configuration there, and each
// process that touches a GPU adds a file of JSON lines. Each line is an object with one key:
//   kernel, copy   one that has ended; only if the folder has the file that asks for them
//   violation      as in the results
//   totals         what the sums, counters and source lines have gained since the last such line
//   unsupported    the message with which the process stopped
// A process whose last totals are not marked "final" did not get to report everything.
#pragma once

#include "sim/core/options.h"

#include <nlohmann/json_fwd.hpp>

namespace parapet::driver {

constexpr const char *sessionVariable = "PARAPET_SESSION";
constexpr const char *configurationFile = "configuration.json";
/// An empty file, which a process removes if it cannot write its report. That works on a full disk too.
constexpr const char *intactFile = "intact";
constexpr const char *itemiseFile = "itemise";
/// If the folder has the first, with a number of samples, kernels with secrets are repeated. Each adds a line to the
/// second: its cycles, and each source line's requests, in the samples with fixed and with random secrets.
constexpr const char *replayRequestFile = "replay", *replayResultsFile = "replayed";
constexpr const char *reportExtension = ".jsonl";

/// With the value of every option, defaults included.
nlohmann::json toJson(const sim::Configuration &configuration);
sim::Configuration configurationFromJson(const nlohmann::json &json);

/// Compact, or indented. Bytes that are no UTF-8, as paths may have, are replaced.
std::string toText(const nlohmann::json &json, int indent = -1);

} // namespace parapet::driver
