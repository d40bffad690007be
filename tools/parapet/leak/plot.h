// The pictures of `parapet leak`, as SVG.
#pragma once

#include "tools/parapet/leak/key_recovery.h"

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace parapet::tools {

/// Figure 9 of the GhostLeg paper.
std::string drawCorrelations(const Correlations &correlations, const std::array<uint8_t, 16> &key,
                             uint64_t samples);

/// For each kernel that judgeKernel() has timed, the distributions of its cycles with a fixed and with random secrets.
std::string drawTimes(const nlohmann::json &kernels);

} // namespace parapet::tools
