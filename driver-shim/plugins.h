// Protections that are built outside the tree (docs/extending.md).
#pragma once

#include <string>

namespace parapet::driver {

/// Lets the library register its protections, options and counters, which it does once however often it is loaded.
/// Throws ConfigurationError if it cannot be loaded, or registers a name that is taken.
void loadPlugin(const std::string &path);

} // namespace parapet::driver
