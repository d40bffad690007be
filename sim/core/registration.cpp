#include "sim/core/registration.h"

#include "sim/core/error.h"

#include <fmt/format.h>
#include <utility>
#include <vector>

namespace parapet::sim {
namespace {

std::vector<std::string> &takenNames() {
  static std::vector<std::string> names;
  return names;
}

} // namespace

void noteRegisteredTwice(std::string_view kind, std::string_view name) {
  takenNames().push_back(fmt::format("the {} '{}'", kind, name));
}

void requireDistinctNames(const std::string &library) {
  const std::vector<std::string> names = std::exchange(takenNames(), {});
  if (!names.empty())
    throw ConfigurationError(
        fmt::format("{} registers names that are taken already: {}", library, fmt::join(names, ", ")));
}

} // namespace parapet::sim
