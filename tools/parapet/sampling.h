// What the results say of a run with --sample.
#pragma once

#include "driver-shim/report/schema.h"

namespace parapet::tools {

/// Works out the results' `sampled`, if the run was, and adds a warning if any of its cycles are estimates.
void noteSampling(driver::Results &results);

} // namespace parapet::tools
