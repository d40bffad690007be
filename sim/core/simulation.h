// What every component of one simulated system shares.
#pragma once

#include "sim/core/counters.h"
#include "sim/core/options.h"
#include "sim/core/timeline.h"

namespace parapet::sim {

struct Simulation {
  explicit Simulation(Configuration configuration) : configuration(std::move(configuration)) {}

  const Configuration configuration;
  Timeline timeline;
  Counters counters;
  /// The options that a protection's hardware has overridden, as --set takes them. An unprotected machine is a fair
  /// baseline only with the same values.
  std::map<std::string, std::string> overriddenOptions;
};

} // namespace parapet::sim
