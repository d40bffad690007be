// How much of a run on the CPU model was spent in code that the model does not time.
#pragma once

#include "sim/core/options.h"
#include "tools/parapet/results.h"

namespace parapet::tools {

/// Works out the results' `untimedShare`, and adds a warning unless that is 0.
void addUntimedShare(Results &results, uint64_t untimedNanoseconds, const sim::Configuration &configuration);

/// Such as "about 40%". Empty if the share is 0.
std::string untimedShareText(const Results &results);

} // namespace parapet::tools
