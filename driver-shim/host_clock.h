// Keeps a host CPU and its GPUs on one clock. Without one, nothing here does anything.
#pragma once

#include "driver-shim/work.h"

namespace parapet::driver {

/// As an API call begins: the GPUs do their queued work, up to the time that the host code has reached.
void enterDriver();
/// As it ends: the CPU has waited until now.
void leaveDriver();

/// Within an API call: the CPU reads or writes the pageable end of a copy, on its way to or from the link.
void stageOnHost(const Region &region, const Extent &extent, bool writes);
/// After a copy to the host has failed. The compiler may have told a protection that these bytes get written.
void stageIfAnnounced(const void *start, uint64_t bytes);

} // namespace parapet::driver
