#include "driver-shim/plugins.h"

#include "sim/core/error.h"
#include "sim/core/registration.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace parapet::driver {

void loadPlugin(const std::string &path) {
  if (!dlopen(path.c_str(), RTLD_NOW))
    throw sim::ConfigurationError(fmt::format("cannot load a plug-in: {}", dlerror()));
  sim::requireDistinctNames("the plug-in " + path);
}

} // namespace parapet::driver
