#include "driver-shim/report/protocol.h"

#include "abi/follow.h"
#include "sim/core/processes.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

namespace parapet::driver {

using nlohmann::json;

std::string findSessionFolder() {
  if (const char *folder = std::getenv(abi::sessionVariable)) return folder;

  // A statically linked program has cleared the environment. The supervisor adopts orphans, so it is an ancestor.
  for (auto ancestor = sim::processStatus(getppid()); ancestor;
       ancestor = sim::processStatus(ancestor->parent)) {
    if (ancestor->name != "parapet") continue;
    std::error_code error;
    for (const auto &descriptor : std::filesystem::directory_iterator(ancestor->folder / "fd", error))
      if (const auto file = std::filesystem::read_symlink(descriptor, error);
          file.filename() == configurationFile)
        return file.parent_path();
  }
  return "";
}

std::string toText(const json &json, int indent) {
  return json.dump(indent, ' ', false, json::error_handler_t::replace);
}

} // namespace parapet::driver
