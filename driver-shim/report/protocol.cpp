#include "driver-shim/report/protocol.h"

#include "abi/follow.h"
#include "driver-shim/plugins.h"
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

json toJson(const sim::Configuration &configuration) {
  json options;
  for (const auto &[name, option] : sim::Option::all())
    std::visit([&](const auto &value) { options[name] = value; }, configuration.valueOf(*option));

  json plugins = json::array();
  for (const sim::Plugin &plugin : configuration.plugins)
    plugins.push_back({{"path", plugin.path}, {"digest", plugin.digest}});

  return {{"machine", configuration.machine},       {"plugins", std::move(plugins)},
          {"protect", configuration.protections},   {"gpus", configuration.gpus},
          {"functional", configuration.functional}, {"seed", configuration.seed},
          {"options", std::move(options)}};
}

sim::Configuration configurationFromJson(const json &json) {
  sim::Configuration configuration;
  for (const auto &plugin : json.at("plugins")) {
    configuration.plugins.push_back({plugin.at("path"), plugin.at("digest")});
    loadPlugin(configuration.plugins.back().path);
  }

  json.at("machine").get_to(configuration.machine);
  json.at("protect").get_to(configuration.protections);
  json.at("gpus").get_to(configuration.gpus);
  json.at("functional").get_to(configuration.functional);
  json.at("seed").get_to(configuration.seed);
  for (const auto &[name, value] : json.at("options").items())
    configuration.set(name, value.is_string() ? value.get<std::string>() : value.dump());
  return configuration;
}

std::string toText(const json &json, int indent) {
  return json.dump(indent, ' ', false, json::error_handler_t::replace);
}

} // namespace parapet::driver
