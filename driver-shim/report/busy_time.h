// The time during which at least one of many activities is under way.
#pragma once

#include "sim/core/units.h"

#include <memory>

namespace parapet::driver {

class BusyTime {
public:
  BusyTime();
  ~BusyTime();

  /// Returns how many cycles of [start, end) were not busy yet.
  sim::Cycle add(sim::Cycle start, sim::Cycle end);

private:
  struct Spans; ///< Hidden, so that those who include this need not parse Boost.

  std::unique_ptr<Spans> spans_;
};

} // namespace parapet::driver
