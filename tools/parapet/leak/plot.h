// The picture of `parapet leak`, which plot.py draws with matplotlib.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace parapet::tools {

/// Returns SVG. `leak` is the results' entry of that name, and `scratch` a folder for the files that pass to and from
/// Python. Throws ConfigurationError.
std::string drawLeak(const nlohmann::json &leak, const std::filesystem::path &scratch);

} // namespace parapet::tools
