// Judges a kernel by the repeats of its launches.
#pragma once

#include <nlohmann/json.hpp>

namespace parapet::tools {

/// From what the driver has reported of each launch (driver-shim/report/protocol.h), an entry of `leak.kernels`.
nlohmann::json judgeKernel(const std::vector<nlohmann::json> &launches);

/// Such an entry, for people.
std::string describeKernel(const nlohmann::json &kernel);

} // namespace parapet::tools
