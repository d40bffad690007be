// Where in a kernel a finding is.
#pragma once

#include "driver-shim/report/finding.h"
#include "sim/ptx/exec/access.h"
#include "sim/ptx/exec/launch.h"

namespace parapet::driver {

CodePlace placeOf(const sim::ptx::Launch &launch, const sim::ptx::Provenance &where, sim::ptx::Dim3 block,
                  sim::ptx::Dim3 thread);
/// That of one lane's part in an access.
CodePlace placeOf(const sim::ptx::WarpAccess &access, unsigned lane);

} // namespace parapet::driver
