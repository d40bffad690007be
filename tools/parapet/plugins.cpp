#include "tools/parapet/plugins.h"

#include "driver-shim/plugins.h"
#include "sim/core/digest.h"
#include "sim/core/error.h"
#include "sim/core/files.h"
#include "sim/core/registration.h"
#include "tools/parapet/elf_file.h"
#include "tools/support/installation.h"

#include <fmt/format.h>

namespace parapet::tools {
namespace {

/// Parapet's library and each plug-in have the digest of the headers that they were built with, in this section.
std::string interfaceOf(const std::filesystem::path &library) {
  return ElfFile(library).contents(".parapet.interface");
}

sim::Plugin checkPlugin(const std::string &given) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(given, error);
  if (error)
    throw sim::ConfigurationError(fmt::format("cannot read the plug-in '{}': {}", given, error.message()));

  const std::string interface = std::filesystem::is_regular_file(path) ? interfaceOf(path) : "";
  if (interface.empty())
    throw sim::ConfigurationError(fmt::format(
        "'{}' is no plug-in, which is a library that CMake has linked with Parapet::plugin", given));

  if (interface != interfaceOf(findOwnFile("libparapet.so")))
    throw sim::ConfigurationError(
        fmt::format("the plug-in '{}' was built for another version of Parapet; rebuild it against {}", given,
                    installationRoot().string()));

  const std::string contents = sim::readFile(path).value_or("");
  return {path, fmt::format("{:016x}", sim::digest(0, std::as_bytes(std::span(contents))))};
}

} // namespace

std::vector<sim::Plugin> checkAndLoadPlugins(const std::vector<std::string> &paths) {
  sim::requireDistinctNames("Parapet's library");

  std::vector<sim::Plugin> plugins;
  for (const std::string &given : paths) {
    sim::Plugin plugin = checkPlugin(given);
    if (std::ranges::count(plugins, plugin.path, &sim::Plugin::path) != 0) continue;
    driver::loadPlugin(plugin.path);
    plugins.push_back(std::move(plugin));
  }
  return plugins;
}

} // namespace parapet::tools
